//! What the browser itself refuses, or takes away. Each case makes one of the browser's functions go wrong, once.

use super::awaiting::plain;
use crate::harness::*;

cases! { a_refused_frame_fails_alone a_refused_shader a_lost_device }

/// Has the next call of a method run `spoil` on its arguments, which are in `given`.
fn spoil_next(method: &str, spoil: &str) {
    javascript(&format!(
        "{{ const original = {method}; {method} = function (...given) {{
            {method} = original; {spoil}; return original.apply(this, given); }}; }}"
    ));
}

fn submit_read(gpu: &Gpu, buffer: &Buffer) -> Result<Readback<u32>> {
    let mut frame = gpu.begin_frame()?;
    let ticket = frame.read_back_buffer(buffer, ..)?;
    frame.submit().map(|_| ticket)
}

fn a_refused_frame_fails_alone(gpu: &Gpu) -> Outcome {
    let gpu = plain(gpu, Options::new())?;
    let buffer = gpu.buffer(&[7u32])?;
    assert_eq!(block_on(submit_read(&gpu, &buffer)?)?, [7]);
    if is_webgl() {
        spoil_next(
            "WebGL2RenderingContext.prototype.copyBufferSubData",
            "given[2] = 1 << 30",
        );
    } else {
        spoil_next(
            "GPUCommandEncoder.prototype.copyBufferToBuffer",
            "given[1] = 1 << 30",
        );
    }
    let spoilt = submit_read(&gpu, &buffer)?;
    let next = submit_read(&gpu, &buffer)?;
    fails(block_on(spoilt), ErrorKind::Driver, &["refused"]);
    assert_eq!(block_on(next)?, [7]);
    gpu.take_messages();
    Ok(())
}

fn a_refused_shader(gpu: &Gpu) -> Outcome {
    let gpu = plain(gpu, Options::new())?;
    let desc = painter(RGBA8);
    let spoil = || {
        if is_webgl() {
            spoil_next(
                "WebGL2RenderingContext.prototype.shaderSource",
                "given[1] += '?'",
            );
        } else {
            spoil_next(
                "GPUDevice.prototype.createShaderModule",
                "given[0].code += '?'",
            );
        }
    };
    spoil();
    fails(
        block_on(gpu.new_graphics_pipeline_async(desc.clone())),
        ErrorKind::Shader,
        &[],
    );

    spoil();
    let drawn = gpu
        .new_graphics_pipeline(desc.clone())
        .and_then(|pipeline| {
            let mut frame = gpu.begin_frame()?;
            let mut pass = frame.render_pass(&cleared(&gpu.target(RGBA8, 4, 1)?))?;
            fill(pass.set_pipeline(&pipeline), &columns(0..4, 0.0), 'G')?;
            drop(pass);
            block_on(frame.submit()?)
        });
    fails(drawn, ErrorKind::Shader, &[]);
    block_on(gpu.new_graphics_pipeline_async(desc))?;
    gpu.take_messages();
    Ok(())
}

fn a_lost_device(gpu: &Gpu) -> Outcome {
    let gpu = plain(gpu, Options::new())?;
    let buffer = gpu.buffer(&[7u32])?;
    if is_webgl() {
        spoil_next(
            "WebGL2RenderingContext.prototype.flush",
            "this.getExtension('WEBGL_lose_context').loseContext()",
        );
    } else {
        spoil_next("GPUDevice.prototype.createCommandEncoder", "this.destroy()");
    }
    fails(
        submit_read(&gpu, &buffer).and_then(block_on),
        ErrorKind::DeviceLost,
        &[],
    );
    assert!(gpu.is_lost());
    fails(gpu.zeros(1), ErrorKind::DeviceLost, &[]);
    gpu.take_messages();
    Ok(())
}
