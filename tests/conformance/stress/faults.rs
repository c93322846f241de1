//! Exhausted memory and a lost device, at every call of the backend.

use crate::compute::dispatch::INCREMENT;
use crate::compute::lifetimes::live;
use crate::harness::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

cases! { memory_runs_out_anywhere the_device_is_lost_anywhere loss_reaches_a_pending_readback an_oversized_allocation
uploads_after_native_commands_are_queued a_failed_blit_changes_nothing }

/// A device whose backend fails once, when the counter has run down through its calls of `name`, or of any name.
fn fragile(
    gpu: &Gpu,
    kind: ErrorKind,
    name: Option<&'static str>,
) -> Result<(Gpu, Arc<AtomicI64>)> {
    let counter = Arc::new(AtomicI64::new(-1));
    let calls_left = counter.clone();
    let hook = move |call| match name.is_none_or(|name| name == call)
        && calls_left.fetch_sub(1, SeqCst) == 0
    {
        true => Err(Error::new(kind, format!("a fault in {call}"))),
        false => Ok(()),
    };
    let device = gpu.another_with(|mut options| {
        rhi_core::backend::settings(&mut options).hooks.before_call = Some(Arc::new(hook));
        options
    })?;
    Ok((device, counter))
}

fn a_failed_blit_changes_nothing(gpu: &Gpu) -> Outcome {
    let (gpu, calls_left) = fragile(gpu, ErrorKind::OutOfMemory, Some("create_set"))?;
    let source = gpu.texture_of("R")?;
    let target = gpu.target(RGBA8, 1, 1)?;
    gpu.frame(|frame| {
        frame.upload_texture(&target, &pixels("G"))?;
        calls_left.store(0, SeqCst);
        fails(
            frame.blit(&source, &target, Filter::Nearest),
            ErrorKind::OutOfMemory,
            &[],
        );
        Ok(())
    })?;
    assert_eq!(gpu.picture(&target)?, "G");
    Ok(())
}

/// Uses every kind of object, and resources that outlive it. Its readbacks go to `tickets` as they are made.
fn program(
    gpu: &Gpu,
    (counter, target): &(Buffer, Texture),
    tickets: &mut Vec<Readback<u8>>,
) -> Outcome {
    let (increment, mut list) = (gpu.compute(INCREMENT)?, gpu.begin_command_list()?);
    list.compute_pass()
        .set_pipeline(&increment)
        .set_shader_resources(&gpu.set([counter])?)
        .dispatch(1, 1, 1)?;
    let (list, large, picture) = (list.finish()?, gpu.zeros(100_000)?, gpu.texture_of("RG")?);
    let fragment = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color; uniform sampler2D picture;
        uniform vec4 added; void main() { color = texture(picture, uv) + added; }";
    let pipeline = gpu.new_graphics_pipeline(pipeline_desc(COVER, fragment, RGBA8))?;
    let set = gpu.new_shader_resource_bindings([Binding::sampled_texture(
        "picture",
        &picture,
        &gpu.nearest()?,
    )])?;

    let mut frame = gpu.begin_frame()?;
    let times = gpu
        .has(Feature::Timestamps)
        .then(|| frame.time_passes())
        .transpose()?;
    frame.upload_buffer(counter, 0, &[40u32])?;
    frame.run(&list)?;
    frame.run(&list)?;
    frame.copy_buffer(counter, large.slice(4..))?;
    frame
        .render_pass(&cleared(target))?
        .set_pipeline(&pipeline)
        .set_shader_resources(&set)
        .set_uniform("added", paint('B'))
        .draw(0..3, 0..1)?;
    tickets.push(frame.read_back_buffer(&large, ..8)?);
    tickets.push(frame.read_back_texture(target)?);
    frame.end()?;
    assert_eq!(tickets[0].wait()?, [0, 0, 0, 0, 42, 0, 0, 0]);
    assert_eq!(tickets[1].wait()?, pixels("MC").as_flattened());
    times.map_or(Ok(()), |times| {
        times.wait().map(|times| assert_eq!(times.len(), 1))
    })
}

fn survivors(gpu: &Gpu) -> Result<(Buffer, Texture)> {
    Ok((gpu.zeros(1)?, gpu.target(RGBA8, 2, 1)?))
}

/// Runs the program with a fault after so many calls, and says whether it got that far.
fn strike(
    gpu: &Gpu,
    counter: &AtomicI64,
    calls: i64,
    survivors: &(Buffer, Texture),
    kind: ErrorKind,
) -> bool {
    let mut tickets = Vec::new();
    counter.store(calls, SeqCst);
    let outcome = program(gpu, survivors, &mut tickets);
    let struck = counter.swap(-1, SeqCst) < 0;
    // Some calls are tried again, and some are only made ahead of need.
    _ = outcome.inspect_err(|error| {
        assert!(
            struck && error.kind() == kind,
            "after {calls} calls: {error}"
        )
    });
    for error in tickets.iter().filter_map(|ticket| ticket.wait().err()) {
        assert!(
            [kind, ErrorKind::Abandoned].contains(&error.kind()),
            "after {calls} calls: {error}"
        );
    }
    struck
}

/// Waits are repeated for as long as the work takes, so only the first few of a run are distinct.
const MOST_CALLS: i64 = 80;

fn memory_runs_out_anywhere(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let (gpu, counter) = &fragile(gpu, ErrorKind::OutOfMemory, None)?;
    let before = live(gpu)?;
    for calls in 0..MOST_CALLS {
        let survivors = survivors(gpu)?;
        let struck = strike(gpu, counter, calls, &survivors, ErrorKind::OutOfMemory);
        program(gpu, &survivors, &mut Vec::new())?;
        drop(survivors);
        assert_eq!(live(gpu)?, before, "after {calls} calls");
        if !struck {
            assert!(calls > 15);
            break;
        }
    }
    Ok(())
}

fn the_device_is_lost_anywhere(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    for calls in 0..MOST_CALLS {
        let (device, counter) = fragile(gpu, ErrorKind::DeviceLost, None)?;
        if !strike(
            &device,
            &counter,
            calls,
            &survivors(&device)?,
            ErrorKind::DeviceLost,
        ) {
            assert!(calls > 15);
            break;
        }
        fails(
            device.frame(|_| Ok(())),
            ErrorKind::DeviceLost,
            &["a fault in"],
        );
        assert!(device.is_lost());
        device.shutdown();
        let Statistics {
            buffers,
            textures,
            pipelines,
            native_objects,
            ..
        } = device.statistics();
        assert_eq!(
            [buffers, textures, pipelines, native_objects],
            [0; 4],
            "after {calls} calls"
        );
    }
    let device = gpu.another()?;
    program(&device, &survivors(&device)?, &mut Vec::new())
}

fn loss_reaches_a_pending_readback(gpu: &Gpu) -> Outcome {
    let (device, counter) = fragile(gpu, ErrorKind::DeviceLost, Some("submit"))?;
    let buffer = device.buffer(&[1u32])?;
    counter.store(2, SeqCst);
    (0..2).try_for_each(|value| device.frame(|frame| frame.fill_buffer(&buffer, value)))?;
    let mut frame = device.begin_frame()?;
    let ticket = frame.read_back_buffer::<u32>(&buffer, ..)?;
    fails(frame.end(), ErrorKind::DeviceLost, &[]);
    fails(block_on(ticket), ErrorKind::DeviceLost, &[]);
    drop((device, buffer));
    let device = gpu.another()?;
    assert_eq!(device.read::<u32>(&device.buffer(&[7u32])?)?, [7]);
    Ok(())
}

/// The host's own work may still be reading such a buffer. An upload that goes around the queue would show even though
/// its frame is refused.
fn uploads_after_native_commands_are_queued(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::NativeInterop)?;
    let (gpu, counter) = fragile(gpu, ErrorKind::OutOfMemory, Some("submit"))?;
    let buffer = gpu.new_buffer_with(
        BufferDesc::new(ANY_USE).placement(Placement::Upload),
        &[1u32],
    )?;
    // SAFETY: there are no commands.
    gpu.frame(|frame| unsafe { frame.run_native(&[&buffer], &[], |_| {}) })?;
    counter.store(0, SeqCst);
    fails(
        gpu.frame(|frame| frame.upload_buffer(&buffer, 0, &[2u32])),
        ErrorKind::OutOfMemory,
        &[],
    );
    assert_eq!(gpu.read::<u32>(&buffer)?, [1]);
    Ok(())
}

/// Each size is within the limits, and the whole is past any memory.
fn an_oversized_allocation(gpu: &Gpu) -> Outcome {
    let gpu = &gpu.another()?;
    let (side, layers) = (
        gpu.limits().max_texture_size,
        gpu.limits().max_texture_layers,
    );
    // A GPU may be shared, so only a software driver is asked for a size that it might try to give.
    for layers in (gpu.adapter().kind == AdapterKind::Software)
        .then_some(32)
        .into_iter()
        .chain([layers])
    {
        let mut made = gpu
            .new_texture(TextureDesc::new_2d(TextureFormat::Rgba32Float, side, side).array(layers));
        // A browser says so only with the next frame.
        if IN_BROWSER && let Ok(texture) = &made {
            made = gpu
                .texels::<u8>(texture.region().layer(0).rect(0, 0, 1, 1))
                .and(made);
        }
        let error = made.unwrap_err();
        assert!(
            [ErrorKind::OutOfMemory, ErrorKind::LimitExceeded].contains(&error.kind()),
            "{error:?}"
        );
    }
    fails(
        gpu.new_host_memory::<u8>(isize::MAX as usize),
        ErrorKind::OutOfMemory,
        &[],
    );
    // OpenGL's debug output tells of exhausted memory too, and so does wgpu's log on Direct3D 12.
    let messages = gpu.take_messages();
    assert!(
        messages
            .iter()
            .all(|message| message.contains("OUT_OF_MEMORY")
                || message.contains("Out of memory")
                || message.contains("out of memory")),
        "{messages:?}"
    );
    assert_eq!(gpu.picture(&gpu.texture_of("RG")?)?, "RG");
    Ok(())
}
