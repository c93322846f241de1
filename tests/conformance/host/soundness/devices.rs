//! The kinds of driver that a null device poses as, and what each asks of the core.

use crate::harness::*;
use crate::speed::take_every_detour;
use rhi_core::backend::{Capabilities, CopyRules, OtherFormats, settings};
use rhi_null::Monitor;
use std::sync::Arc;

/// What it does for later work on the GPU that the core has seen earlier work complete.
#[derive(Clone, Copy, PartialEq)]
pub enum Completion {
    /// It stands for any barrier.
    IsBarrier,
    /// It lets a copy or the CPU replace the bytes of a buffer, which is how each use of recycled memory starts.
    /// All else needs its barrier, since a fence of OpenGL's says that stores are done but not that they are visible.
    FreesBytes,
    /// It does nothing. Such a device must be kept from recycling memory.
    IsNothing,
}

#[derive(Clone, Copy)]
pub struct Device {
    pub name: &'static str,
    restrict: fn(&mut Capabilities),
    pub completion: Completion,
    pub needs_gl_bits: bool,
    pub tracks_whole_buffers: bool,
    pub copy_rules: CopyRules,
}

pub const VULKAN: Device = Device {
    name: "Vulkan",
    restrict: |capabilities| pose_as(&VULKAN_RULES, capabilities),
    completion: Completion::IsBarrier,
    needs_gl_bits: false,
    tracks_whole_buffers: false,
    copy_rules: VULKAN_RULES,
};

/// OpenGL with persistent mappings, but with no fills.
pub const GL: Device = Device {
    name: "OpenGL",
    restrict: pose_as_gl,
    completion: Completion::FreesBytes,
    needs_gl_bits: true,
    tracks_whole_buffers: false,
    copy_rules: GL_RULES,
};

/// OpenGL with no mappings. It is kept from recycling memory, so that every hazard needs a barrier.
pub const UNMAPPED_GL: Device = Device {
    name: "OpenGL without mappings",
    restrict: |capabilities| {
        pose_as_gl(capabilities);
        capabilities.maps = false;
        capabilities.suballocates = false;
    },
    completion: Completion::IsNothing,
    ..GL
};

/// wgpu on Direct3D 12, which has its strictest rules. wgpu places barriers of its own, but the contract promises
/// the core's to every driver with these capabilities, so they are checked too.
pub const WGPU: Device = Device {
    name: "wgpu",
    restrict: |capabilities| {
        pose_as(&WGPU_RULES, capabilities);
        capabilities.maps = false;
        capabilities.suballocates = false;
        capabilities.tracks_whole_buffers = true;
        capabilities.zeroes_textures = true;
        capabilities.typed_filtering = true;
    },
    completion: Completion::IsBarrier,
    needs_gl_bits: false,
    tracks_whole_buffers: true,
    copy_rules: WGPU_RULES,
};

/// wgpu, where every small upload is scattered and every pass is divided. The record shows a scatter as writing all
/// that it binds, so a device whose CPU may write the bytes in between would seem to race.
pub const WITH_DETOURS: Device = Device {
    name: "wgpu with every detour",
    restrict: |capabilities| {
        (WGPU.restrict)(capabilities);
        take_every_detour(capabilities);
    },
    ..WGPU
};

pub const DEVICES: [Device; 4] = [VULKAN, GL, UNMAPPED_GL, WGPU];

const VULKAN_RULES: CopyRules = CopyRules::UNRESTRICTED;

const GL_RULES: CopyRules = CopyRules {
    fills_zeros: false,
    fills_any_value: false,
    ..CopyRules::UNRESTRICTED
};

const WGPU_RULES: CopyRules = CopyRules {
    whole_words: true,
    within_buffer: false,
    fills_zeros: true,
    fills_any_value: false,
    whole_depth_layers: true,
    other_formats: OtherFormats::SrgbTwin,
    parts_of_multisampled: false,
    best_row_alignment: 256,
    stride_alignment: 256,
    rows_offset_alignment: 512,
};

/// A monitored device starts with Vulkan's capabilities.
fn pose_as(copy_rules: &CopyRules, capabilities: &mut Capabilities) {
    capabilities.copy_rules = *copy_rules;
    // With no reaper thread to ask the device at odd times, a seed always gives the same record.
    capabilities.single_threaded = true;
}

fn pose_as_gl(capabilities: &mut Capabilities) {
    pose_as(&GL_RULES, capabilities);
    capabilities.completion_is_barrier = false;
    capabilities.samples_read_only_depth = false;
    capabilities.offsets_indirect_indices = false;
    capabilities.starts_early = true;
}

impl Device {
    pub fn open(&self, gpu: &Gpu, mut options: Options, monitor: &Arc<Monitor>) -> Gpu {
        let settings = settings(&mut options);
        settings.hooks.restrict = Some(self.restrict);
        gpu.around(rhi_null::open(settings, Some(monitor.clone())))
    }
}
