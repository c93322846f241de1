//! Describes a pipeline to the translator, which turns its shaders into naga's modules.

use crate::bindings::{Form, forms, is_depth, storage_access};
use rhi_core::backend::{
    BindingType, FormatInfo, GraphicsState, LayoutEntry, PipelineSpec, Sharing,
};
use rhi_core::shader::Target;
use rhi_core::{BlendFactor, Result, ensure};
use rhi_translate::to_naga::{
    self, Aliasing, Attachments, Binding, PlacedStage, TextureBinding, Translation,
};

/// Translates every stage of a pipeline. For each set, `array_groups` gives the bind group that
/// holds the set's arrays.
pub(crate) fn translate(
    spec: &PipelineSpec<'_>,
    array_groups: &[u32],
    push_constant_group: Option<u32>,
    features: wgpu::Features,
    api: wgpu::Backend,
) -> Result<Translation> {
    check_overlapping_textures(spec, api)?;
    check_overlapping_buffers(spec, api)?;
    let mut stages = Vec::new();
    for stage in &spec.stages {
        stages.push(PlacedStage {
            entry: stage.entry,
            module: stage.module()?,
            reflection: stage.reflection,
            placements: &stage.resources,
        });
    }
    let mut sets = Vec::new();
    for (set, entries) in spec.sets.iter().enumerate() {
        let describe = |(entry, form)| binding(entry, form, set as u32, array_groups[set]);
        let with_forms = entries.iter().zip(forms(entries, features));
        sets.push(with_forms.map(describe).collect());
    }
    let mut attachment_channels = Vec::new();
    for target in spec.graphics.iter().flat_map(|state| &state.colors) {
        let channel_bits = FormatInfo::of(target.format).bits;
        let channels = channel_bits.iter().filter(|&&bits| bits > 0).count();
        attachment_channels.push(channels as u32);
    }
    to_naga::translate(&to_naga::Pipeline {
        target: target(api),
        stages,
        sets,
        attachment_channels,
        attachments: spec.graphics.map_or(Attachments::FULL, attachments),
        aliasing: aliasing(features),
        push_constant_group,
    })
}

/// Only Vulkan lets a store to a texture show through another binding.
fn check_overlapping_textures(spec: &PipelineSpec<'_>, api: wgpu::Backend) -> Result<()> {
    let overlaps = |entry: &LayoutEntry| {
        matches!(entry.ty, BindingType::StorageTexture(_)) && entry.sharing == Sharing::Memory
    };
    ensure!(
        api == wgpu::Backend::Vulkan || !spec.sets.iter().copied().flatten().any(overlaps),
        Unsupported,
        "{} cannot overlap two storage textures; load and store through one binding, or write to a second texture",
        target(api)
    );
    Ok(())
}

fn check_overlapping_buffers(spec: &PipelineSpec<'_>, api: wgpu::Backend) -> Result<()> {
    let overlaps = |entry: &LayoutEntry| entry.sharing == Sharing::Memory;
    ensure!(
        api != wgpu::Backend::BrowserWebGpu || !spec.sets.iter().copied().flatten().any(overlaps),
        Unsupported,
        "WebGPU lets no storage binding overlap one that is written; load and store through one binding, or write to another range"
    );
    Ok(())
}

fn attachments(state: &GraphicsState) -> Attachments {
    use BlendFactor::{OneMinusSrc1Alpha, OneMinusSrc1Color, Src1Alpha, Src1Color};
    let mut factors = state
        .colors
        .iter()
        .flat_map(|target| target.blend.factors());
    Attachments {
        samples: state.samples,
        has_depth: state.depth_stencil.is_some_and(|format| format.has_depth()),
        blends_second_source: factors.any(|factor| {
            matches!(
                factor,
                Src1Color | OneMinusSrc1Color | Src1Alpha | OneMinusSrc1Alpha
            )
        }),
    }
}

fn binding(entry: &LayoutEntry, form: Form, main_group: u32, array_group: u32) -> Binding {
    let is_storage = matches!(
        entry.ty,
        BindingType::StorageBuffer | BindingType::StorageTexture(_)
    );
    Binding {
        group: if form == Form::Array {
            array_group
        } else {
            main_group
        },
        texture: TextureBinding {
            is_depth: is_depth(entry),
            sampling: entry.sampling,
            spare_binding: match form {
                Form::Split { spare } => Some(spare),
                Form::Single | Form::Array => None,
            },
        },
        storage: is_storage.then(|| storage_access(entry)),
        is_aliased_buffer: entry.ty == BindingType::StorageBuffer
            && entry.sharing == Sharing::Memory,
    }
}

fn target(api: wgpu::Backend) -> Target {
    match api {
        wgpu::Backend::Metal => Target::Metal,
        wgpu::Backend::Dx12 => Target::Direct3d12,
        wgpu::Backend::BrowserWebGpu | wgpu::Backend::Gl => Target::WebGpu,
        _ => Target::WgpuVulkan,
    }
}

fn aliasing(features: wgpu::Features) -> Option<Aliasing> {
    if features.contains(wgpu::Features::MEMORY_DECORATION_VOLATILE) {
        Some(Aliasing::Volatile)
    } else if features.contains(wgpu::Features::MEMORY_DECORATION_COHERENT) {
        Some(Aliasing::Coherent)
    } else {
        None
    }
}

/// Returns the size of a module's push constants as wgpu counts it, which includes the padding at
/// the end of their block.
pub(crate) fn immediate_size(module: &naga::Module) -> u32 {
    module
        .global_variables
        .iter()
        .filter(|(_, global)| global.space == naga::AddressSpace::Immediate)
        .map(|(_, block)| module.types[block.ty].inner.size(module.to_ctx()))
        .max()
        .unwrap_or(0)
}

/// Compiles one of the backend's own shaders. It goes to wgpu as a naga module, because old
/// validation layers refuse SPIR-V that is marked as coming from WGSL.
pub(crate) fn built_in(device: &wgpu::Device, wgsl: &str) -> wgpu::ShaderModule {
    let module = naga::front::wgsl::parse_str(wgsl).expect("the backend's own shaders are valid");
    let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module));
    device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source,
    })
}

/// Compiles one of the backend's own compute shaders.
pub(crate) fn built_in_kernel(device: &wgpu::Device, wgsl: &str) -> wgpu::ComputePipeline {
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &built_in(device, wgsl),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

/// Describes one of the backend's own graphics pipelines, whose module has one vertex stage.
pub(crate) fn built_in_pipeline_desc<'a>(
    module: &'a wgpu::ShaderModule,
    fragment_entry_point: &'a str,
    targets: &'a [Option<wgpu::ColorTargetState>],
) -> wgpu::RenderPipelineDescriptor<'a> {
    wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: Some(fragment_entry_point),
            compilation_options: Default::default(),
            targets,
        }),
        multiview_mask: None,
        cache: None,
    }
}
