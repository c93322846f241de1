//! `wgpu-bench full|apps|cold|sort`: the workloads of `rhi-bench` on plain wgpu, with every optional check off.
//! A name with `+` is a variant that is tuned by hand.

mod apps;
mod calls;
mod throughput;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use rhi_bench::*;
use std::process::ExitCode;
use wgpu::*;

struct Bench {
    device: Device,
    queue: Queue,
    report: Report,
}

struct Kernel {
    pipeline: ComputePipeline,
    layout: BindGroupLayout,
}

impl Bench {
    fn new() -> Self {
        let (backends, flags) = (Backends::PRIMARY, InstanceFlags::DISCARD_HAL_LABELS);
        let instance = Instance::new(InstanceDescriptor {
            backends,
            flags,
            ..InstanceDescriptor::new_without_display_handle()
        });
        let options = RequestAdapterOptions {
            power_preference: PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options)).unwrap();
        let required_features = Features::MAPPABLE_PRIMARY_BUFFERS | Features::IMMEDIATES;
        let desc = DeviceDescriptor {
            required_features,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let ((device, queue), info) = (
            pollster::block_on(adapter.request_device(&desc)).unwrap(),
            adapter.get_info(),
        );
        Self {
            device,
            queue,
            report: Report {
                name: "wgpu".into(),
                backend: info.backend.to_string(),
                device: info.name,
            },
        }
    }

    fn buffer(&self, size: usize, usage: BufferUsages) -> Buffer {
        self.device.create_buffer(&BufferDescriptor {
            label: None,
            size: size as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    fn storage(&self, size: usize) -> Buffer {
        self.buffer(
            size,
            BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        )
    }

    fn filled<T: Pod>(&self, data: &[T]) -> Buffer {
        let buffer = self.storage(size_of_val(data));
        self.queue.write_buffer(&buffer, 0, cast_slice(data));
        buffer
    }

    /// The layouts for one set with these buffers, and `immediate_size` bytes of push constants.
    fn layouts(
        &self,
        visibility: ShaderStages,
        buffers: &[(BufferBindingType, u64)],
        immediate_size: u32,
    ) -> (BindGroupLayout, PipelineLayout) {
        let entries = (0..).zip(buffers).map(|(binding, &(ty, size))| {
            let ty = BindingType::Buffer {
                ty,
                has_dynamic_offset: false,
                min_binding_size: BufferSize::new(size),
            };
            BindGroupLayoutEntry {
                binding,
                visibility,
                ty,
                count: None,
            }
        });
        let set = self
            .device
            .create_bind_group_layout(&BindGroupLayoutDescriptor {
                label: None,
                entries: &Vec::from_iter(entries),
            });
        let pipeline = self
            .device
            .create_pipeline_layout(&PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(&set)],
                immediate_size,
            });
        (set, pipeline)
    }

    fn module(&self, wgsl: &str) -> ShaderModule {
        let desc = ShaderModuleDescriptor {
            label: None,
            source: ShaderSource::Wgsl(wgsl.into()),
        };
        // SAFETY: every loop ends, and every dispatch stays within its buffers.
        unsafe {
            self.device
                .create_shader_module_trusted(desc, ShaderRuntimeChecks::unchecked())
        }
    }

    /// The first of its `buffers` is only read.
    fn kernel_of(
        &self,
        wgsl: &str,
        entry_point: &str,
        buffers: usize,
        immediate_size: u32,
    ) -> Kernel {
        let buffers = Vec::from_iter(
            (0..buffers).map(|n| (BufferBindingType::Storage { read_only: n == 0 }, 16)),
        );
        let (layout, whole) = self.layouts(ShaderStages::COMPUTE, &buffers, immediate_size);
        let pipeline = self
            .device
            .create_compute_pipeline(&ComputePipelineDescriptor {
                label: None,
                layout: Some(&whole),
                module: &self.module(wgsl),
                entry_point: Some(entry_point),
                compilation_options: PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            });
        Kernel { pipeline, layout }
    }

    /// The twin of one of the GLSL kernels.
    fn kernel(&self, workgroup_size: u32, ty: &str, statement: &str) -> Kernel {
        let wgsl = format!(
            "@group(0) @binding(0) var<storage, read> src: array<{ty}>;
            @group(0) @binding(1) var<storage, read_write> dst: array<{ty}>;
            @compute @workgroup_size({workgroup_size})
            fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.y * 262144u + id.x; {statement}; }}"
        );
        self.kernel_of(&wgsl, "main", 2, 0)
    }

    fn set<const N: usize>(&self, layout: &BindGroupLayout, buffers: [&Buffer; N]) -> BindGroup {
        let entries: [_; N] = std::array::from_fn(|n| BindGroupEntry {
            binding: n as u32,
            resource: buffers[n].as_entire_binding(),
        });
        self.device.create_bind_group(&BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }

    fn wait(&self) {
        self.device.poll(PollType::wait_indefinitely()).unwrap();
    }

    fn submit(&self, record: impl FnOnce(&mut CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    /// Records, submits and waits. Returns the seconds of the wait, which include wgpu's clean-up.
    fn frame(&self, record: impl FnOnce(&mut CommandEncoder)) -> f64 {
        self.submit(record);
        seconds(|| self.wait())
    }

    fn fetch<T: Pod>(&self, staging: &Buffer, result: &mut [T]) {
        staging.map_async(MapMode::Read, .., Result::unwrap);
        self.wait();
        cast_slice_mut(result).copy_from_slice(&staging.get_mapped_range(..).unwrap());
        staging.unmap();
    }

    fn read<T: Pod>(&self, buffer: &Buffer) -> Vec<T> {
        let staging = self.buffer(
            buffer.size() as usize,
            BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        );
        self.submit(|encoder| encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, None));
        let mut result = vec![T::zeroed(); buffer.size() as usize / size_of::<T>()];
        self.fetch(&staging, &mut result);
        result
    }
}

impl Kernel {
    fn pass<'a>(
        &self,
        encoder: &mut CommandEncoder,
        sets: impl IntoIterator<Item = &'a BindGroup>,
        [x, y]: [u32; 2],
    ) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        for set in sets {
            pass.set_bind_group(0, set, &[]);
            pass.dispatch_workgroups(x, y, 1);
        }
    }
}

fn main() -> ExitCode {
    let (start, mode) = (
        std::time::SystemTime::now(),
        std::env::args().next_back().unwrap_or_default(),
    );
    let workloads: &[fn(&Bench)] = match &*mode {
        "full" => &[
            calls::roundtrips,
            calls::chain,
            calls::independent,
            calls::draws,
            throughput::saxpy,
            calls::objects,
            throughput::transfers,
        ],
        "apps" => &[apps::all],
        "cold" => &[calls::first_roundtrip],
        "sort" => &[throughput::sorts],
        _ => {
            eprintln!("usage: wgpu-bench full|apps|cold|sort");
            return ExitCode::from(2);
        }
    };
    let bench = Bench::new();
    workloads.iter().for_each(|workload| workload(&bench));
    if mode == "cold" {
        bench.report.cold_start(start);
    }
    ExitCode::SUCCESS
}
