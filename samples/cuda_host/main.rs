//! Shares a buffer and a semaphore with CUDA, which copies what rhi has written. Only the end waits on the CPU.

#[cfg(unix)]
mod cuda;

fn main() -> std::process::ExitCode {
    rhi_samples::report(run())
}

#[cfg(not(unix))]
fn run() -> rhi_samples::Outcome {
    Err("this system has no file descriptors".into())
}

#[cfg(unix)]
fn run() -> rhi_samples::Outcome {
    use rhi::native::SemaphoreKind;
    use rhi::{BufferUsage, Feature, Options};
    const HALF: u64 = 32 << 20;

    let rhi = rhi::open_with(
        Options::new()
            .backend(rhi::Backend::Vulkan)
            .require(Feature::ExternalSemaphores),
    )?;
    let buffer = rhi.new_buffer(BufferUsage::STORAGE | BufferUsage::EXPORT, 2 * HALF)?;
    let turns = rhi.new_semaphore(SemaphoreKind::Timeline)?;
    let cuda = cuda::Guest::new(buffer.export()?, turns.export()?)?;

    for round in 1..=3 {
        let mut frame = rhi.begin_frame()?;
        frame.fill_buffer(buffer.slice(..HALF), round as u32)?;
        // SAFETY: the values only grow, and the semaphore outlives the frames.
        unsafe { frame.signal_semaphore(turns.at(2 * round - 1)) }?;
        frame.submit()?;

        cuda.copy_half(HALF, 2 * round - 1)?;

        let mut frame = rhi.begin_frame()?;
        // SAFETY: CUDA has been told to signal this value.
        unsafe { frame.wait_for_semaphore(turns.at(2 * round)) }?;
        let last = frame.read_back_buffer::<u32>(&buffer, 2 * HALF - 4..)?;
        frame.end()?;
        assert_eq!(last.wait()?, [round as u32]);
    }
    println!("CUDA has copied what rhi wrote, on {}", rhi.adapter().name);
    Ok(())
}
