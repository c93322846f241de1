//! Captures, and their replays.

pub mod faults;
pub mod files;

use crate::harness::*;
use crate::random::generator::{Repertoire, generate};
use crate::random::machine::Machine;
use crate::random::program::Scale;
use rhi_replay::{Capture, Contestant, Ending, Replay, Tolerance};
use std::path::PathBuf;
use tempfile::TempDir;

cases! {
random_programs_replay a_range_starts_from_its_contents frames_of_threads_keep_their_order
a_running_program_has_whole_frames a_file_that_cannot_be_written_stops_nothing the_first_format_replays
a_file_in_use_is_left_alone a_range_that_is_never_reached_is_noted wrong_integers_are_never_close
    pixels_in_a_buffer_keep_their_tolerance near_depths_differ a_mistake_in_a_pass_is_replayed }

const TRIPLE: &str = "layout(binding = 0) buffer B { uint n; }; uniform uint added;
    void main() { n = 3u * n + added; }";

/// A capture's file, which is removed with this.
struct File {
    path: PathBuf,
    _folder: TempDir,
}

impl File {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            path: folder.path().join("app.rhic"),
            _folder: folder,
        }
    }

    /// Captures a program on a device of its own.
    fn of(gpu: &Gpu, options: Options, program: impl FnOnce(&Gpu) -> Outcome) -> Result<Self> {
        let file = Self::new();
        let gpu = gpu.around(open_with(options.capture(&file.path))?);
        program(&gpu)?;
        gpu.shutdown();
        Ok(file)
    }

    fn open(&self) -> Result<Capture> {
        Capture::open(&self.path)
    }

    fn replay(&self, options: Options) -> Result<Replay> {
        rhi_replay::replay(
            &self.open()?,
            open_with(options)?,
            Tolerance::DEFAULT,
            &|| (),
        )
    }

    #[track_caller]
    fn expect_identical(&self, options: Options, results: u64) -> Outcome {
        let replay = self.replay(options)?;
        assert_eq!(
            [replay.identical, replay.close, replay.different],
            [results, 0, 0]
        );
        assert!(replay.gaps.is_empty(), "{:?}", replay.gaps);
        Ok(())
    }
}

fn contestant<'a>(name: &str, options: Options) -> Contestant<'a> {
    Contestant {
        name: name.into(),
        open: Box::new(move || open_with(options.clone())),
    }
}

/// One frame, whose result depends on all the frames before it and on their order.
fn triple(gpu: &Gpu, pipeline: &ComputePipeline, counter: &Buffer, added: u32) -> Result<Vec<u32>> {
    let set = gpu.set([counter])?;
    gpu.frame(|frame| {
        frame
            .compute_pass()
            .set_pipeline(pipeline)
            .set_shader_resources(&set)
            .set_uniform("added", added)
            .dispatch(1, 1, 1)?;
        frame.read_back_buffer(counter, ..)
    })?
    .wait()
}

fn triple_thrice(gpu: &Gpu) -> Outcome {
    let (pipeline, counter) = (gpu.compute(TRIPLE)?, gpu.buffer(&[1u32])?);
    (0..3).try_for_each(|added| triple(gpu, &pipeline, &counter, added).map(drop))
}

fn random_programs_replay(gpu: &Gpu) -> Outcome {
    let scale = Scale(8);
    let mut results = 0;
    let file = File::of(gpu, gpu.options(), |gpu| {
        let mut machine = Machine::new(gpu.around(Rhi::clone(gpu)), scale)?;
        machine.keeps_offsets_at_zero = gpu.profile.uses_layer();
        for seed in 0..setting("PROGRAMS", 6) {
            results += machine
                .run(&generate(seed.into(), scale, Repertoire::Full), || Ok(()))?
                .len() as u64;
        }
        Ok(())
    })?;
    assert!(results > 0);
    file.expect_identical(gpu.options(), results)?;
    let other = if gpu.backend() == Backend::Vulkan {
        Backend::Wgpu
    } else {
        Backend::Vulkan
    };
    // Some platforms have no other, or none that finishes its work.
    if executes() && adapters().iter().any(|adapter| adapter.backend == other) {
        let replay = file.replay(Options::new().backend(other))?;
        assert_eq!(
            [replay.identical + replay.close, replay.different],
            [results, 0]
        );
    }
    Ok(())
}

fn a_range_starts_from_its_contents(gpu: &Gpu) -> Outcome {
    let file = File::of(gpu, gpu.options().capture_frames(3..=5), |gpu| {
        let (pipeline, counter) = (gpu.compute(TRIPLE)?, gpu.buffer(&[1u32])?);
        let picture = gpu.texture_of("RG")?;
        for added in 0..4 {
            triple(gpu, &pipeline, &counter, added)?;
        }
        assert_eq!(gpu.picture(&picture)?, "RG");
        triple_thrice(gpu)
    })?;
    assert_eq!(file.open()?.frame_count, 3);
    file.expect_identical(gpu.options(), 3)
}

fn frames_of_threads_keep_their_order(gpu: &Gpu) -> Outcome {
    let file = File::of(gpu, gpu.options(), |gpu| {
        let (pipeline, counter) = (&gpu.compute(TRIPLE)?, &gpu.zeros(1)?);
        let work =
            |added| (0..10).try_for_each(|_| triple(gpu, pipeline, counter, added).map(drop));
        std::thread::scope(|threads| {
            let threads = [1, 2, 3].map(|added| threads.spawn(move || work(added)));
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })
    })?;
    file.expect_identical(gpu.options(), 30)
}

/// The file is as a program that is killed would leave it.
fn a_running_program_has_whole_frames(gpu: &Gpu) -> Outcome {
    let file = File::new();
    let running = gpu.another_with(|options| options.capture(&file.path))?;
    triple_thrice(&running)?;
    let _open_frame = running.begin_frame()?;
    assert_eq!(file.open()?.ending, Ending::Cut);
    file.expect_identical(gpu.options(), 3)
}

fn a_file_that_cannot_be_written_stops_nothing(gpu: &Gpu) -> Outcome {
    let gpu = gpu.another_with(|options| options.capture(File::new().path))?;
    let (pipeline, counter) = (gpu.compute(TRIPLE)?, gpu.buffer(&[5u32])?);
    assert_eq!(triple(&gpu, &pipeline, &counter, 1)?, [16]);
    Ok(())
}

fn a_file_in_use_is_left_alone(gpu: &Gpu) -> Outcome {
    let mut file = File::new();
    let of_another_process = std::fs::File::create(&file.path).unwrap();
    if cfg!(unix) {
        of_another_process.lock().unwrap();
    }
    triple_thrice(&gpu.another_with(|options| options.capture(&file.path))?)?;
    if cfg!(unix) {
        assert_eq!(of_another_process.metadata().unwrap().len(), 0);
        file.path.set_extension("2.rhic");
    }
    file.expect_identical(gpu.options(), 3)
}

fn a_range_that_is_never_reached_is_noted(gpu: &Gpu) -> Outcome {
    let capture = File::of(gpu, gpu.options().capture_frames(100..110), triple_thrice)?.open()?;
    assert_eq!(capture.frame_count, 0);
    assert!(capture.gaps[0].contains("before frame 100"));
    Ok(())
}

/// Replays on the null backend, which runs no shader and draws nothing.
fn verdicts_without_work(file: &File) -> Result<[u64; 2]> {
    let replay = file.replay(Options::new().backend(Backend::Null))?;
    Ok([replay.close, replay.different])
}

fn wrong_integers_are_never_close(gpu: &Gpu) -> Outcome {
    let file = File::of(gpu, gpu.options(), |gpu| {
        let scratch = gpu.zeros(1)?;
        let floats =
            gpu.compute("layout(binding = 0) buffer B { float x; }; void main() { x = 1.0; }")?;
        gpu.dispatch(&floats, &gpu.set([&scratch])?, 1)?;
        let texture = gpu.new_texture(TextureDesc::new_2d(TextureFormat::R32Uint, 16, 16))?;
        gpu.frame(|frame| {
            frame.fill_buffer(&scratch, 7)?;
            frame.upload_texture(texture.region().rect(0, 0, 1, 1), &[7u32])
        })?;
        gpu.read::<u32>(&scratch)?;
        gpu.texels::<u32>(&texture).map(drop)
    })?;
    assert_eq!(verdicts_without_work(&file)?, [0, 2]);
    Ok(())
}

fn pixels_in_a_buffer_keep_their_tolerance(gpu: &Gpu) -> Outcome {
    let file = File::of(gpu, gpu.options(), |gpu| {
        let texture = gpu.new_texture_with(TextureDesc::new_2d(RGBA8, 1, 1), &[1u8, 2, 3, 0])?;
        let buffer = gpu.zeros(1)?;
        gpu.frame(|frame| frame.copy_texture_to_buffer(&texture, &buffer))?;
        gpu.read::<u8>(&buffer).map(drop)
    })?;
    assert_eq!(verdicts_without_work(&file)?, [1, 0]);
    Ok(())
}

fn near_depths_differ(gpu: &Gpu) -> Outcome {
    let file = File::of(gpu, gpu.options(), |gpu| {
        let depth = gpu.target(TextureFormat::Depth32Float, 4, 4)?;
        gpu.frame(|frame| frame.clear_texture(&depth, [0.01; 4]))?;
        gpu.texels::<f32>(&depth).map(drop)
    })?;
    assert_eq!(verdicts_without_work(&file)?, [0, 1]);
    Ok(())
}

fn a_mistake_in_a_pass_is_replayed(gpu: &Gpu) -> Outcome {
    let file = File::of(gpu, gpu.options(), |gpu| {
        let pipeline = gpu.compute(TRIPLE)?;
        let counter = gpu.buffer(&[1u32])?;
        let set = gpu.set([&counter])?;
        gpu.frame(|frame| {
            let mut pass = frame.compute_pass();
            pass.set_pipeline(&pipeline)
                .set_shader_resources(&set)
                .set_shader_resources_at(99, &set, &[]);
            assert!(pass.dispatch_threads(1, 1, 1).is_err());
            pass.dispatch_threads(1, 1, 1)
        })?;
        assert_eq!(gpu.read::<u32>(&counter)?, [3]);
        Ok(())
    })?;
    file.expect_identical(gpu.options(), 1)
}

fn the_first_format_replays(gpu: &Gpu) -> Outcome {
    let file = File::new();
    std::fs::write(&file.path, include_bytes!("../../fixtures/version1.rhic")).unwrap();
    let replay = file.replay(gpu.options())?;
    assert_eq!([replay.identical + replay.close, replay.different], [3, 0]);
    Ok(())
}
