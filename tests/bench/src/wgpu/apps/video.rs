//! Pictures that go up, through a kernel and down again, with three in flight.

use super::{RGBA, row_bytes, rows_in, rows_of, view};
use crate::Bench;
use rhi_bench::apps::*;
use std::collections::VecDeque;
use wgpu::*;

/// What one frame in flight takes.
struct Stage {
    pixels: Vec<u8>,
    source: Texture,
    inverted: Texture,
    group: BindGroup,
    up: Buffer,
    down: Buffer,
}

impl Stage {
    fn new(bench: &Bench, pipeline: &ComputePipeline, number: usize) -> Self {
        let video = Video::chosen();
        let size = [video.width, video.height];
        let pixels = video.picture(number);
        let source = bench.texture(RGBA, size, TextureUsages::TEXTURE_BINDING);
        let inverted = bench.texture(RGBA, size, TextureUsages::STORAGE_BINDING);
        let views = [view(&source), view(&inverted)];
        let resources = views.each_ref().map(BindingResource::TextureView);
        let up = bench.buffer(
            pixels.len(),
            BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
        );
        up.map_async(MapMode::Write, .., Result::unwrap);
        Self {
            group: bench.group(&pipeline.get_bind_group_layout(0), &resources),
            down: bench.buffer(
                pixels.len(),
                BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            ),
            pixels,
            source,
            inverted,
            up,
        }
    }

    fn upload_by_queue(&self, queue: &Queue) {
        let source = &self.source;
        let rows = rows_of(row_bytes(source));
        queue.write_texture(source.as_image_copy(), &self.pixels, rows, source.size());
    }

    fn upload_from_kept_staging(&self, encoder: &mut CommandEncoder) {
        let source = &self.source;
        self.up
            .get_mapped_range_mut(..)
            .unwrap()
            .copy_from_slice(&self.pixels);
        self.up.unmap();
        let rows = rows_in(&self.up, source);
        encoder.copy_buffer_to_texture(rows, source.as_image_copy(), source.size());
        encoder.map_buffer_on_submit(&self.up, MapMode::Write, .., Result::unwrap);
    }

    fn invert_and_read_back(&self, encoder: &mut CommandEncoder, pipeline: &ComputePipeline) {
        let inverted = &self.inverted;
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        pass.dispatch_workgroups(inverted.width() / 16, inverted.height() / 16, 1);
        drop(pass);
        let rows = rows_in(&self.down, inverted);
        encoder.copy_texture_to_buffer(inverted.as_image_copy(), rows, inverted.size());
        encoder.map_buffer_on_submit(&self.down, MapMode::Read, .., Result::unwrap);
    }
}

pub fn play(bench: &Bench) {
    let video = Video::chosen();
    let pipeline = bench.compute_pipeline(INVERT);
    let stages =
        Vec::from_iter((0..VIDEO_DEPTH).map(|number| Stage::new(bench, &pipeline, number)));
    bench.wait();
    let mut result = video.picture(0);
    for (workload, keeps_staging) in [("video", false), ("video+kept_staging", true)] {
        bench.report.video(workload, || {
            let mut waiting = VecDeque::new();
            for number in 0..video.frames + VIDEO_DEPTH - 1 {
                if number < video.frames {
                    let stage = &stages[number % VIDEO_DEPTH];
                    let mut encoder = bench.device.create_command_encoder(&Default::default());
                    if keeps_staging {
                        stage.upload_from_kept_staging(&mut encoder);
                    } else {
                        stage.upload_by_queue(&bench.queue);
                    }
                    stage.invert_and_read_back(&mut encoder, &pipeline);
                    waiting.push_back(bench.queue.submit([encoder.finish()]));
                }
                if let Some(oldest) = (number + 1).checked_sub(VIDEO_DEPTH) {
                    let wait = PollType::Wait {
                        submission_index: waiting.pop_front().unwrap(),
                        timeout: None,
                    };
                    bench.device.poll(wait).unwrap();
                    let down = &stages[oldest % VIDEO_DEPTH].down;
                    result.copy_from_slice(&down.get_mapped_range(..).unwrap());
                    down.unmap();
                    Video::check(oldest, &result);
                }
            }
        });
    }
}
