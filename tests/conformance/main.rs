//! The conformance suite: each case is written once, and runs on every backend.
//!
//! Names read `profile::module::case`, so `-- vulkan:: gles::` runs two backends and `-- ::sampling::` one module.

// The helpers of the cases that are left out there have no other users.
#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports))]

#[macro_use]
mod harness;

mod compute {
    pub mod arena;
    pub mod bad_input;
    pub mod bindings;
    pub mod buffers;
    pub mod dispatch;
    pub mod frames;
    pub mod lifetimes;
    pub mod lowering;
    pub mod overlaps;
    pub mod programs;
    pub mod ranges;
    pub mod uniforms;
}

mod graphics {
    pub mod attachment_inputs;
    pub mod bad_input;
    pub mod blits;
    pub mod bottom_up;
    pub mod buffer_bindings;
    pub mod clears;
    pub mod coverage;
    pub mod depth_transfers;
    pub mod draw_lists;
    pub mod drawing;
    pub mod first_instance;
    pub mod format_copies;
    pub mod formats;
    pub mod layers;
    pub mod mips;
    pub mod ranges;
    pub mod rasterizing;
    pub mod read_only_depth;
    pub mod rectangles;
    pub mod remedies;
    pub mod resolves;
    pub mod sampling;
    pub mod scissored_samples;
    pub mod stages;
    pub mod state;
    pub mod storage;
    pub mod targets;
    pub mod textures;
    pub mod varyings;
    pub mod vertex_formats;
    pub mod video;
    pub mod views;
}

/// Cases that run once, since they need no GPU.
#[cfg(not(target_family = "wasm"))]
mod host {
    pub mod baking;
    pub mod barriers;
    pub mod files;
    pub mod limits;
    pub mod soundness;
}

mod embedding {
    pub mod egui;
    #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
    pub mod egui_peer;
    #[cfg(unix)]
    pub mod external;
    #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
    pub mod gl;
    #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
    mod gl_context;
    #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
    mod gl_host;
    #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
    pub mod gl_sharing;
    #[cfg(not(target_family = "wasm"))]
    pub mod hosted;
    #[cfg(not(target_family = "wasm"))]
    pub mod vulkan;
    #[cfg(not(target_family = "wasm"))]
    pub mod wgpu_host;
}

mod stress {
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    pub mod address_space;
    pub mod bounds;
    pub mod faults;
    pub mod load;
    pub mod misuse;
    #[cfg(not(target_family = "wasm"))]
    pub mod stalled;
    pub mod streams;
    pub mod waiting;
}

mod modern {
    pub mod addresses;
    pub mod arithmetic;
    pub mod matrices;
    pub mod meshes;
    pub mod random;
    pub mod records;
    mod scene;
    pub mod structures;
    pub mod tables;
}

#[cfg(target_family = "wasm")]
mod browser {
    pub mod awaiting;
    pub mod canvases;
    pub mod faults;
}

#[cfg(not(target_family = "wasm"))]
mod captures;
mod inputs;
mod language;
mod portability;
mod random;
mod speed;
mod wgsl;
// On Apple systems only the main thread may have windows.
#[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
mod windows;

use rhi::Backend::{Gl, Gles, Vulkan, Wgpu};

fn main() -> std::process::ExitCode {
    #[cfg(unix)]
    if embedding::external::serve_as_child() {
        return std::process::ExitCode::SUCCESS;
    }
    let on_every_backend = [
        compute::programs::CASES,
        compute::buffers::CASES,
        compute::dispatch::CASES,
        compute::bindings::CASES,
        compute::ranges::CASES,
        compute::overlaps::CASES,
        compute::lowering::CASES,
        compute::uniforms::CASES,
        compute::frames::CASES,
        compute::lifetimes::CASES,
        compute::bad_input::CASES,
        graphics::textures::CASES,
        graphics::formats::CASES,
        graphics::sampling::CASES,
        graphics::storage::CASES,
        graphics::targets::CASES,
        graphics::ranges::CASES,
        graphics::rectangles::CASES,
        graphics::read_only_depth::CASES,
        graphics::drawing::CASES,
        graphics::first_instance::CASES,
        graphics::rasterizing::CASES,
        graphics::resolves::CASES,
        graphics::scissored_samples::CASES,
        graphics::mips::CASES,
        graphics::remedies::CASES,
        graphics::state::CASES,
        graphics::stages::CASES,
        graphics::varyings::CASES,
        graphics::attachment_inputs::CASES,
        graphics::blits::CASES,
        graphics::bottom_up::CASES,
        graphics::buffer_bindings::CASES,
        graphics::clears::CASES,
        graphics::coverage::CASES,
        graphics::depth_transfers::CASES,
        graphics::draw_lists::CASES,
        graphics::format_copies::CASES,
        graphics::layers::CASES,
        graphics::vertex_formats::CASES,
        graphics::video::CASES,
        graphics::views::CASES,
        graphics::bad_input::CASES,
        embedding::egui::CASES,
        #[cfg(unix)]
        embedding::external::CASES,
        #[cfg(not(target_family = "wasm"))]
        captures::CASES,
        #[cfg(not(target_family = "wasm"))]
        captures::faults::CASES,
        inputs::CASES,
        language::CASES,
        modern::addresses::CASES,
        modern::arithmetic::CASES,
        modern::matrices::CASES,
        modern::meshes::CASES,
        modern::random::CASES,
        modern::records::CASES,
        modern::structures::CASES,
        modern::tables::CASES,
        wgsl::CASES,
        portability::CASES,
        random::CASES,
        speed::batches::CASES,
        speed::compiling::CASES,
        speed::host_memory::CASES,
        speed::scatter::CASES,
        stress::bounds::CASES,
        stress::faults::CASES,
        stress::load::CASES,
        stress::misuse::CASES,
        stress::streams::CASES,
        stress::waiting::CASES,
        #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
        windows::CASES,
        #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
        windows::remedies::CASES,
        #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
        windows::choices::CASES,
    ];
    harness::run(&[
        #[cfg(not(target_family = "wasm"))]
        (
            &[rhi::Backend::Null],
            &[
                host::baking::CASES,
                host::barriers::CASES,
                host::files::CASES,
                captures::files::CASES,
                host::limits::CASES,
                host::soundness::CASES,
                #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
                stress::address_space::CASES,
                stress::stalled::CASES,
            ],
        ),
        (&[Vulkan, Gl, Gles, Wgpu], &on_every_backend),
        #[cfg(not(target_family = "wasm"))]
        (
            &[Vulkan],
            &[embedding::vulkan::CASES, embedding::hosted::CASES],
        ),
        #[cfg(not(target_family = "wasm"))]
        (&[Wgpu], &[embedding::wgpu_host::CASES]),
        #[cfg(target_family = "wasm")]
        (
            &[Wgpu],
            &[
                browser::awaiting::CASES,
                browser::canvases::CASES,
                browser::faults::CASES,
            ],
        ),
        #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
        (&[Gl], &[embedding::egui_peer::CASES]),
        #[cfg(not(any(target_vendor = "apple", target_family = "wasm")))]
        (
            &[Gl, Gles],
            &[embedding::gl::CASES, embedding::gl_sharing::CASES],
        ),
    ])
}
