//! Programs that never wait, on devices that cannot.

use crate::compute::dispatch::INCREMENT;
use crate::harness::*;
use crate::random::program::noise;
use std::time::Duration;

cases! {
    waiting_is_refused every_ticket_is_awaited a_query_is_awaited large_transfers_and_a_full_queue tickets_outlive_the_device
    adapters_are_listed
}

/// A device as a program gets it.
pub fn plain(gpu: &Gpu, options: Options) -> Result<Gpu> {
    Ok(gpu.around(block_on(open_async(on_chosen_api(options)))?))
}

fn waiting_is_refused(gpu: &Gpu) -> Outcome {
    let refused = ErrorKind::WouldBlock;
    fails(rhi::open(), refused, &["open_async"]);
    let gpu = plain(gpu, Options::new())?;
    let buffer = gpu.buffer(&[7u32])?;
    let desc = painter(RGBA8);
    fails(gpu.begin_frame()?.end(), refused, &["submit()?.await"]);

    let mut frame = gpu.begin_frame()?;
    let ticket = frame.read_back_buffer::<u32>(&buffer, ..)?;
    let completion = frame.submit()?;
    let compilation = gpu.new_graphics_pipeline_async(desc);
    assert!(!ticket.is_ready()?);
    fails(ticket.wait(), refused, &["await"]);
    fails(
        ticket.wait_timeout(Duration::from_secs(1)),
        refused,
        &["await"],
    );
    fails(completion.wait(), refused, &["await"]);
    fails(gpu.wait_idle(), refused, &["await"]);
    fails(compilation.wait(), refused, &["await"]);
    block_on(completion)?;
    assert_eq!(ticket.wait()?, [7]);
    Ok(())
}

fn every_ticket_is_awaited(gpu: &Gpu) -> Outcome {
    let gpu = plain(gpu, Options::new())?;
    let pipeline = block_on(gpu.new_graphics_pipeline_async(painter(RGBA8)))?;
    let target = gpu.target(RGBA8, 4, 1)?;
    let mut frame = gpu.begin_frame()?;
    let mut pass = frame.render_pass(&cleared(&target))?;

    fill(pass.set_pipeline(&pipeline), &columns(1..3, 0.0), 'G')?;
    drop(pass);
    let readback = frame.read_back_texture::<[u8; 4]>(&target)?;
    let delivery = frame.read_back_texture_into::<[u8; 4]>(&target, gpu.new_host_memory(4)?)?;
    frame.submit()?;
    assert_eq!(block_on(readback)?, pixels(".GG."));
    assert_eq!(block_on(delivery)?[..], pixels(".GG."));
    Ok(())
}

fn a_query_is_awaited(gpu: &Gpu) -> Outcome {
    let gpu = plain(gpu, Options::new())?;
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8))?;
    let mut frame = gpu.begin_frame()?;
    let mut pass = frame.render_pass(&cleared(&gpu.target(RGBA8, 4, 1)?))?;
    let is_visible = pass.begin_occlusion_query()?;
    fill(pass.set_pipeline(&pipeline), &columns(1..3, 0.0), 'G')?;
    drop(pass);
    frame.submit()?;
    assert!(block_on(is_visible)?);
    Ok(())
}

/// The event loop does not turn until all is submitted.
fn large_transfers_and_a_full_queue(gpu: &Gpu) -> Outcome {
    let gpu = plain(gpu, Options::new())?;
    let bytes = noise(1, 4099).repeat(10_000);
    let large = gpu.buffer(&bytes)?;
    let word = gpu.zeros(1)?;
    let mut tickets = Vec::new();
    for number in 0..100u32 {
        let mut frame = gpu.begin_frame()?;
        frame.upload_buffer(&word, 0, &[number])?;
        tickets.push(frame.read_back_buffer::<u32>(&word, ..)?);
        frame.submit()?;
    }
    assert!(!gpu.can_submit()?);
    let mut frame = gpu.begin_frame()?;
    let whole = frame.read_back_buffer::<u8>(&large, ..)?;
    frame.submit()?;
    assert!(block_on(whole)? == bytes);
    for (number, ticket) in (0..).zip(tickets) {
        assert_eq!(block_on(ticket)?, [number]);
    }
    Ok(())
}

fn tickets_outlive_the_device(gpu: &Gpu) -> Outcome {
    let gpu = plain(gpu, Options::new())?;
    let buffer = gpu.buffer(&[7u32])?;
    let mut frame = gpu.begin_frame()?;
    let ticket = frame.read_back_buffer::<u32>(&buffer, ..)?;
    frame.submit()?;
    let late = gpu.begin_frame()?;
    gpu.shutdown();
    fails(late.submit(), ErrorKind::ShutDown, &[]);
    assert_eq!(block_on(ticket)?, [7]);
    assert_eq!(gpu.statistics().native_objects, 0);
    Ok(())
}

/// The browser that tests WebGL 2 has no WebGPU.
fn adapters_are_listed(gpu: &Gpu) -> Outcome {
    let drivers = Vec::from_iter(
        block_on(adapters_async())
            .into_iter()
            .map(|adapter| adapter.driver),
    );
    let all = ["wgpu on WebGPU", "wgpu on WebGL 2"];
    assert_eq!(drivers, all[usize::from(is_webgl())..]);
    assert_eq!(
        block_on(open_async(Options::new()))?.adapter(),
        gpu.adapter()
    );
    let with_compute = block_on(open_async(Options::new().require(Feature::Compute)));
    if is_webgl() {
        fails(
            with_compute,
            ErrorKind::Unavailable,
            &["WebGPU", "WebGL 2", "compute"],
        );
    } else {
        with_compute?.new_compute_pipeline(&compute_shader(INCREMENT))?;
    }
    fails(
        block_on(open_async(Options::new().backend(Backend::Vulkan))),
        ErrorKind::Unavailable,
        &["browser"],
    );
    Ok(())
}
