//! Pictures that go up, through a kernel and down again, with three in flight.

use super::RGBA;
use crate::Bench;
use rhi::*;
use rhi_bench::apps::*;
use std::collections::VecDeque;

/// The textures of one frame in flight.
struct Stage {
    source: Texture,
    inverted: Texture,
    set: ShaderResourceBindings,
}

struct Player {
    video: Video,
    pipeline: ComputePipeline,
    stages: Vec<Stage>,
}

impl Player {
    fn new(rhi: &Rhi) -> Result<Self> {
        let video = Video::chosen();
        let desc = TextureDesc::new_2d(RGBA, video.width, video.height);
        let mut stages = Vec::new();
        for _ in 0..VIDEO_DEPTH {
            let source = rhi.new_texture(desc.clone())?;
            let inverted = rhi.new_texture(desc.clone().usage(TextureUsage::STORAGE))?;
            let bindings = [Binding::texture(0, &source), Binding::texture(1, &inverted)];
            stages.push(Stage {
                set: rhi.new_shader_resource_bindings(bindings)?,
                source,
                inverted,
            });
        }
        Ok(Self {
            video,
            pipeline: rhi.new_compute_pipeline(&bake::wgsl(INVERT)?)?,
            stages,
        })
    }

    /// Uploads and inverts the picture of a frame, and gives the texture that then holds it.
    fn invert(&self, frame: &mut Frame, number: usize, pixels: &[u8]) -> Result<&Texture> {
        let stage = &self.stages[number % VIDEO_DEPTH];
        frame.upload_texture(&stage.source, pixels)?;
        frame
            .compute_pass()
            .set_pipeline(&self.pipeline)
            .set_shader_resources(&stage.set)
            .dispatch_threads(self.video.width, self.video.height, 1)?;
        Ok(&stage.inverted)
    }
}

pub fn from_vectors(bench: &Bench) -> Result<()> {
    let player = Player::new(&bench.rhi)?;
    let video = player.video;
    let pictures = Vec::from_iter((0..VIDEO_DEPTH).map(|number| video.picture(number)));
    let mut result = video.picture(0);
    let mut play = || -> Result<()> {
        let mut waiting = VecDeque::new();
        for number in 0..video.frames + VIDEO_DEPTH - 1 {
            if number < video.frames {
                let mut frame = bench.rhi.begin_frame()?;
                let inverted =
                    player.invert(&mut frame, number, &pictures[number % VIDEO_DEPTH])?;
                waiting.push_back(frame.read_back_texture::<u8>(inverted)?);
                frame.submit()?;
            }
            if let Some(oldest) = (number + 1).checked_sub(VIDEO_DEPTH) {
                waiting.pop_front().unwrap().wait_into(&mut result)?;
                Video::check(oldest, &result);
            }
        }
        Ok(())
    };
    bench.report.video("video", || play().unwrap());
    Ok(())
}

pub fn from_host_memory(bench: &Bench) -> Result<()> {
    let player = Player::new(&bench.rhi)?;
    let video = player.video;
    let mut pictures = Vec::new();
    let mut results = Vec::new();
    for number in 0..VIDEO_DEPTH {
        let pixels = video.picture(number);
        let mut picture = bench.rhi.new_host_memory(pixels.len())?;
        picture.copy_from_slice(&pixels);
        pictures.push(picture);
        results.push(bench.rhi.new_host_memory::<u8>(pixels.len())?);
    }
    let mut play = || -> Result<()> {
        let mut waiting = VecDeque::new();
        for number in 0..video.frames + VIDEO_DEPTH - 1 {
            if number < video.frames {
                let mut frame = bench.rhi.begin_frame()?;
                let inverted =
                    player.invert(&mut frame, number, &pictures[number % VIDEO_DEPTH])?;
                waiting.push_back(frame.read_back_texture_into(inverted, results.pop().unwrap())?);
                frame.submit()?;
            }
            if let Some(oldest) = (number + 1).checked_sub(VIDEO_DEPTH) {
                let mut result = waiting.pop_front().unwrap().wait()?;
                Video::check(oldest, &result);
                // The next frame that gets this memory may have the same pixels.
                result[0] = 0;
                results.push(result);
            }
        }
        Ok(())
    };
    bench.report.video("video+host", || play().unwrap());
    Ok(())
}
