//! Memory and semaphores that a `vulkan` device exports, and that the device under test imports.

use crate::compute::dispatch::INCREMENT;
use crate::harness::*;
use rhi::native::{ExternalHandle, ExternalMemory, SemaphoreKind};
use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

cases! {
    a_buffer_is_shared first_contents_are_there_at_once a_texture_is_shared semaphores_order_both_sides a_timeline_orders_both_sides another_process_takes_its_turn
    wrong_handles no_descriptor_leaks what_is_no_memory_is_refused a_stream_is_refused_and_sharing_goes_on
}

const SHARED: BufferUsage = BufferUsage::STORAGE.union(BufferUsage::EXPORT);
const CHILD: &str = "RHI_TEST_CHILD";

fn exporter(gpu: &Gpu) -> Result<Gpu> {
    gpu.need(Feature::ExternalMemory)?;
    gpu.another_with(|options| {
        options
            .backend(Backend::Vulkan)
            .require(Feature::ExternalMemory)
    })
}

fn import(rhi: &Rhi, memory: &ExternalMemory, size: u64) -> Result<Buffer> {
    // SAFETY: each case exports a buffer of this size from the same GPU, or expects a refusal.
    unsafe { rhi.import_buffer(BufferUsage::STORAGE, size, memory) }
}

fn descriptor(handle: ExternalHandle) -> OwnedFd {
    let ExternalHandle::OpaqueFd(descriptor) = handle else {
        unreachable!("nothing else is exported")
    };
    descriptor
}

fn a_buffer_is_shared(gpu: &Gpu) -> Outcome {
    let owner = exporter(gpu)?;
    let original = owner.new_buffer(SHARED, 10)?;
    let imported = import(gpu, &original.export()?, 10)?;
    assert_eq!(gpu.read::<u8>(&imported)?, [0; 10]);
    owner.frame(|frame| frame.upload_buffer(&original, 0, &[5_u8, 6]))?;
    gpu.frame(|frame| frame.copy_buffer(imported.slice(..2), imported.slice(8..)))?;
    let expected = [5, 6, 0, 0, 0, 0, 0, 0, 5, 6];
    assert_eq!(owner.read::<u8>(&original)?, expected);
    drop(original);
    owner.wait_idle()?;
    assert_eq!(gpu.read::<u8>(&imported)?, expected);
    Ok(())
}

fn first_contents_are_there_at_once(gpu: &Gpu) -> Outcome {
    let owner = exporter(gpu)?;
    let data = vec![7_u8; 8 << 20];
    let original = owner.new_buffer_with(SHARED, &data)?;
    let imported = import(gpu, &original.export()?, original.size())?;
    assert!(gpu.read::<u8>(&imported)? == data);
    Ok(())
}

fn a_texture_is_shared(gpu: &Gpu) -> Outcome {
    let owner = exporter(gpu)?;
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::SAMPLED;
    let desc = TextureDesc::new_2d(RGBA8, 4, 2);
    let original = owner.new_texture(desc.clone().usage(usage | TextureUsage::EXPORT))?;
    // SAFETY: it was exported for this description, and each side waits for the other.
    let imported = unsafe { gpu.import_texture(desc.usage(usage), &original.export()?) }?;
    assert_eq!(gpu.picture(&imported)?, ".... ....");
    owner.frame(|frame| frame.upload_texture(&original, &pixels("RRRB YCMW")))?;
    assert_eq!(gpu.picture(&imported)?, "RRRB YCMW");
    gpu.frame(|frame| super::vulkan::paint_top_left(gpu, frame, &imported))?;
    assert_eq!(owner.picture(&original)?, "GGGB YCMW");
    Ok(())
}

/// Each side in turn copies all of a large buffer's first half to its second, or back with one more in its first word.
fn take_turns(gpu: &Gpu, kind: SemaphoreKind) -> Outcome {
    const HALF: u64 = 16 << 20;
    const TURNS: u64 = 10;
    gpu.need(Feature::ExternalSemaphores)?;
    let owner = exporter(gpu)?;
    let original = owner.new_buffer(SHARED, 2 * HALF)?;
    let imported = import(gpu, &original.export()?, 2 * HALF)?;
    let [there, back] = [owner.new_semaphore(kind)?, owner.new_semaphore(kind)?];
    // SAFETY: both were made as this kind, on the same GPU.
    let [arrived, done] = unsafe {
        [
            gpu.import_semaphore(kind, &there.export()?)?,
            gpu.import_semaphore(kind, &back.export()?)?,
        ]
    };
    let pipeline = owner.compute(INCREMENT)?;
    let set = owner.new_shader_resource_bindings([Binding::buffer(0, original.slice(..4))])?;
    let mut own = owner.begin_frame()?;
    for turn in 1..=TURNS {
        own.compute_pass()
            .set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .dispatch(1, 1, 1)?;
        own.copy_buffer(original.slice(..HALF), original.slice(HALF..))?;
        own.fill_buffer(original.slice(..HALF), 0)?;
        let mut other = gpu.begin_frame()?;
        other.copy_buffer(imported.slice(HALF..), imported.slice(..HALF))?;
        // SAFETY: each signal is submitted before its wait, and dropping a semaphore waits for the frames.
        unsafe {
            own.signal_semaphore(there.at(turn))?;
            own.submit()?;
            other.wait_for_semaphore(arrived.at(turn))?;
            other.signal_semaphore(done.at(turn))?;
            other.submit()?;
            own = owner.begin_frame()?;
            own.wait_for_semaphore(back.at(turn))?;
        }
    }
    let count = own.read_back_buffer::<u32>(&original, ..4)?;
    own.end()?;
    assert_eq!(count.wait()?, [TURNS as u32]);
    fails(arrived.export(), ErrorKind::InvalidInput, &["imported"]);
    Ok(())
}

fn semaphores_order_both_sides(gpu: &Gpu) -> Outcome {
    take_turns(gpu, SemaphoreKind::Binary)
}

fn a_timeline_orders_both_sides(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::ExternalSemaphores)?;
    if gpu.backend() == Backend::Vulkan {
        return take_turns(gpu, SemaphoreKind::Timeline);
    }
    fails(
        gpu.new_semaphore(SemaphoreKind::Timeline),
        ErrorKind::Unsupported,
        &["binary"],
    );
    Ok(())
}

/// Runs a part of a case in a process of its own, with a descriptor as its standard input.
fn run_child(gpu: &Gpu, part: &str, input: OwnedFd) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command
        .env(CHILD, format!("{} {part}", gpu.profile.name))
        .stdin(input)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Does what [`run_child`] asks for, if this is such a process.
pub fn serve_as_child() -> bool {
    let Ok(task) = std::env::var(CHILD) else {
        return false;
    };
    let (name, part) = task.split_once(' ').unwrap();
    let profile = PROFILES
        .iter()
        .find(|profile| profile.name == name)
        .unwrap();
    // OpenGL's debug output tells of a refused import too.
    let is_expected = part == "refuse";
    let rhi = open_with(
        profile
            .options()
            .on_validation_message(move |message| assert!(is_expected, "{message}")),
    )
    .unwrap();
    match part.parse() {
        Ok(size) => double_the_input(&rhi, size),
        Err(_) if part == "count" => count_descriptors(&rhi),
        Err(_) => import_no_memory(&rhi),
    }
    .unwrap();
    true
}

fn standard_input() -> ExternalHandle {
    ExternalHandle::OpaqueFd(std::io::stdin().as_fd().try_clone_to_owned().unwrap())
}

fn double_the_input(rhi: &Rhi, size: u64) -> Outcome {
    let buffer = import(rhi, &ExternalMemory::new(standard_input(), size), 8)?;
    let mut frame = rhi.begin_frame()?;
    frame.copy_buffer(buffer.slice(..4), buffer.slice(4..))?;
    frame.end()
}

fn another_process_takes_its_turn(gpu: &Gpu) -> Outcome {
    let owner = exporter(gpu)?;
    let buffer = owner.new_buffer_with(SHARED, &[77_u32, 0])?;
    owner.wait_idle()?;
    let memory = buffer.export()?;
    run_child(gpu, &memory.size.to_string(), descriptor(memory.handle));
    assert_eq!(owner.read::<u32>(&buffer)?, [77, 77]);
    Ok(())
}

fn wrong_handles(gpu: &Gpu) -> Outcome {
    let owner = exporter(gpu)?;
    fails(
        owner.zeros(1)?.export(),
        ErrorKind::InvalidInput,
        &["EXPORT"],
    );
    fails(
        owner.new_buffer(SHARED | BufferUsage::TABLE, 4),
        ErrorKind::Unsupported,
        &["table"],
    );
    let mut memory = owner.new_buffer(SHARED, 64)?.export()?;
    fails(
        import(gpu, &memory, memory.size + 1),
        ErrorKind::OutOfRange,
        &["bytes"],
    );
    fails(
        import(gpu, &memory, 0),
        ErrorKind::InvalidInput,
        &["0 bytes"],
    );
    memory.device_uuid = Some([7; 16]);
    fails(
        import(gpu, &memory, 64),
        ErrorKind::WrongDevice,
        &["another GPU"],
    );
    if gpu.backend() != Backend::Vulkan {
        fails(
            gpu.new_buffer(SHARED, 4),
            ErrorKind::Unsupported,
            &["only imports"],
        );
    }
    Ok(())
}

/// Other cases open descriptors meanwhile, so this takes a process of its own.
fn count_descriptors(rhi: &Rhi) -> Outcome {
    let owner = open_with(Options::new().backend(Backend::Vulkan))?;
    let round = || {
        let memory = owner.new_buffer(SHARED, 64)?.export()?;
        import(rhi, &memory, 64)?;
        assert!(import(rhi, &memory, memory.size + 1).is_err());

        owner.wait_idle()?;
        rhi.wait_idle()?;
        Ok::<usize, Error>(std::fs::read_dir("/dev/fd").unwrap().count())
    };
    let before = round()?;
    for _ in 0..10 {
        round()?;
    }
    assert_eq!(round()?, before);
    Ok(())
}

fn no_descriptor_leaks(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::ExternalMemory)?;
    run_child(gpu, "count", File::open("/dev/null").unwrap().into());
    Ok(())
}

fn import_no_memory(rhi: &Rhi) -> Outcome {
    let no_memory = ExternalMemory::new(standard_input(), 128);
    let descriptors = || std::fs::read_dir("/dev/fd").unwrap().count();
    fails(
        import(rhi, &no_memory, 64),
        ErrorKind::InvalidInput,
        &["another kind"],
    );
    let before = descriptors();
    assert!(import(rhi, &no_memory, 64).is_err());
    assert_eq!(descriptors(), before);
    // A refusal must not keep the process from sharing memory afterwards.
    let owner = open_with(Options::new().backend(Backend::Vulkan))?;
    import(rhi, &owner.new_buffer(SHARED, 64)?.export()?, 64).map(drop)
}

fn what_is_no_memory_is_refused(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::ExternalMemory)?;
    // The core lets a file through, so the backend has to refuse it.
    run_child(gpu, "refuse", tempfile::tempfile().unwrap().into());
    Ok(())
}

fn a_stream_is_refused_and_sharing_goes_on(gpu: &Gpu) -> Outcome {
    let owner = exporter(gpu)?;
    let refuses = |descriptor: OwnedFd, name: &str| {
        let no_memory = ExternalMemory::new(ExternalHandle::OpaqueFd(descriptor), 128);
        fails(
            import(gpu, &no_memory, 64),
            ErrorKind::InvalidInput,
            &[name],
        );
    };
    let (socket, _peer) = UnixStream::pair().unwrap();
    let (reader, _writer) = std::io::pipe().unwrap();
    refuses(socket.into(), "socket");
    refuses(reader.into(), "pipe");
    refuses(File::open("/").unwrap().into(), "directory");
    refuses(File::open("/dev/null").unwrap().into(), "/dev/null");
    let original = owner.new_buffer_with(SHARED, &[7_u32])?;
    let imported = import(gpu, &original.export()?, 4)?;
    assert_eq!(gpu.read::<u32>(&imported)?, [7]);
    Ok(())
}
