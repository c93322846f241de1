//! An app that owns a wgpu device has rhi square the numbers in one of its buffers.

use rhi::{Binding, Options, Stage, bake};
use rhi_samples::{Outcome, report};
use rhi_wgpu_host::v31 as host;
use wgpu::BufferUsages;

fn main() -> std::process::ExitCode {
    report(run())
}

fn run() -> Outcome {
    let instance = wgpu::Instance::default();
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let desc = wgpu::DeviceDescriptor {
        required_features: host::useful_features(&adapter),
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&desc))?;
    let new_buffer = |usage| {
        device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 12,
            usage,
            mapped_at_creation: false,
        })
    };
    let numbers =
        new_buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
    queue.write_buffer(&numbers, 0, bytemuck::cast_slice(&[1.0_f32, 2.0, 3.0]));

    let rhi = host::adopt(&adapter, &device, &queue, Options::new())?;
    let glsl = "buffer Numbers { float x[]; }; void main() { x[gl_WorkGroupID.x] *= x[gl_WorkGroupID.x]; }";
    let square = rhi.new_compute_pipeline(&bake::glsl(Stage::Compute, glsl)?)?;
    let bindings = rhi.new_shader_resource_bindings([Binding::buffer(
        "Numbers",
        &host::wrap_buffer(&rhi, &numbers)?,
    )])?;
    let mut frame = rhi.begin_frame()?;
    frame
        .compute_pass()
        .set_pipeline(&square)
        .set_shader_resources(&bindings)
        .dispatch(3, 1, 1)?;
    frame.submit()?;

    let staging = new_buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(&numbers, 0, &staging, 0, 12);
    queue.submit([encoder.finish()]);
    let (sender, receiver) = std::sync::mpsc::channel();
    staging.map_async(wgpu::MapMode::Read, .., move |outcome| {
        _ = sender.send(outcome)
    });
    device.poll(wgpu::PollType::wait_indefinitely())?;
    receiver.recv()??;
    let squares: Vec<f32> = bytemuck::pod_collect_to_vec(&staging.get_mapped_range(..)?);
    println!("wgpu reads {squares:?}");
    assert_eq!(squares, [1.0, 4.0, 9.0]);
    Ok(())
}
