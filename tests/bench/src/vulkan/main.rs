//! `vulkan-bench SPIRV`: times the matrix product on Vulkan written by hand, with no robustness.
//!
//! It takes glslang's output for `samples/matrix_product/tensor_cores.comp`, and a first device that has matrices of 16
//! by 16 by 16. The process ends without destroying anything.

mod gpu;

use ash::prelude::VkResult;
use ash::vk;
use gpu::Gpu;
use rhi_bench::{RUNS, Report, WARM, product, timed};

/// The rows and the columns that one workgroup works out.
const BLOCK: u32 = 64;

struct Kernel {
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    set: vk::DescriptorSet,
}

fn kernel(gpu: &Gpu, spirv: &[u32], buffers: [vk::Buffer; 3]) -> VkResult<Kernel> {
    let device = &gpu.device;
    let ty = vk::DescriptorType::STORAGE_BUFFER;
    let stage = vk::ShaderStageFlags::COMPUTE;
    let bindings = [0, 1, 2].map(|number| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(number)
            .descriptor_type(ty)
            .descriptor_count(1)
            .stage_flags(stage)
    });
    let pushed = [vk::PushConstantRange::default().stage_flags(stage).size(4)];
    let sizes = [vk::DescriptorPoolSize::default().ty(ty).descriptor_count(3)];
    let width = gpu.subgroup_size.to_ne_bytes();
    let entries = [vk::SpecializationMapEntry::default().size(4)];
    let constants = vk::SpecializationInfo::default()
        .map_entries(&entries)
        .data(&width);
    let ranges = buffers.map(|buffer| {
        vk::DescriptorBufferInfo::default()
            .buffer(buffer)
            .range(vk::WHOLE_SIZE)
    });
    // SAFETY: each object is made from live ones, and the caller of the program vouches for the SPIR-V.
    unsafe {
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let set_layouts = [device.create_descriptor_set_layout(&info, None)?];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&set_layouts)
            .push_constant_ranges(&pushed);
        let layout = device.create_pipeline_layout(&info, None)?;
        let module = device
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module)
            .name(c"main")
            .specialization_info(&constants);
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(layout);
        let pipeline = device
            .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
            .map_err(|(_, error)| error)?[0];

        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        let pool = device.create_descriptor_pool(&info, None)?;
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&set_layouts);
        let set = device.allocate_descriptor_sets(&info)?[0];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .descriptor_type(ty)
            .buffer_info(&ranges);
        device.update_descriptor_sets(&[write], &[]);
        Ok(Kernel {
            layout,
            pipeline,
            set,
        })
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os()
        .nth(1)
        .ok_or("usage: vulkan-bench SPIRV")?;
    let spirv = ash::util::read_spv(&mut std::fs::File::open(path)?)?;
    let gpu = Gpu::open()?;
    let side = product::side() as u32;
    let factor = product::factor();
    let result = gpu.buffer(4 * factor.len())?;
    let kernel = kernel(
        &gpu,
        &spirv,
        [gpu.filled(&factor)?, gpu.filled(&factor)?, result],
    )?;

    let device = &gpu.device;
    let point = vk::PipelineBindPoint::COMPUTE;
    // SAFETY: the command buffer is recording, and the shader stays inside matrices of this side.
    let record = |commands| unsafe {
        device.cmd_bind_pipeline(commands, point, kernel.pipeline);
        device.cmd_bind_descriptor_sets(commands, point, kernel.layout, 0, &[kernel.set], &[]);
        device.cmd_push_constants(
            commands,
            kernel.layout,
            vk::ShaderStageFlags::COMPUTE,
            0,
            &side.to_ne_bytes(),
        );
        for _ in 0..product::PRODUCTS {
            device.cmd_dispatch(commands, side / BLOCK, side / BLOCK, 1);
            gpu.barrier(vk::PipelineStageFlags::COMPUTE_SHADER);
        }
    };
    let time = timed(WARM, RUNS, || gpu.run(record).unwrap());
    product::check(&gpu.read(result, factor.len())?);
    let report = Report {
        name: "by hand".into(),
        backend: "vulkan".into(),
        device: gpu.name.clone(),
    };
    report.emit(
        "matrix_product",
        time / product::PRODUCTS as f64 * 1e6,
        "us",
    );
    Ok(())
}
