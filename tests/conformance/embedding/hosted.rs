//! Frames in the host's command buffer, and draws in the host's pass.

use super::vulkan::host::{Host, WHOLE_IMAGE};
use super::vulkan::{host, hosts_picture, paint_top_left, wrap};
use crate::compute::dispatch::INCREMENT;
use crate::harness::*;
use ash::vk::{self, Handle};
use rhi::native::{HostedFrame, NativeCommands};

cases! { a_frame_runs_among_the_hosts_commands a_dropped_frame_changes_nothing other_work_has_to_wait draws_go_into_the_hosts_pass
the_hosts_pass_writes_no_member the_hosts_pass_gets_no_lowered_draws misuse }

/// Has the host submit a command buffer, and then tells the frame that went into it.
fn run_hosted(
    host: &Host,
    record: impl FnOnce(vk::CommandBuffer) -> Result<HostedFrame>,
) -> Result<Completion> {
    let mut hosted = None;
    // SAFETY: each case records valid commands, and the host has submitted them by the time that rhi is told.
    unsafe {
        host.submit(&[], &[], |commands| hosted = Some(record(commands)))
            .unwrap();
        hosted.unwrap()?.submitted()
    }
}

fn record(frame: Frame, commands: vk::CommandBuffer, lists: &[&DrawList]) -> Result<HostedFrame> {
    // SAFETY: each case passes a command buffer of the host's that is recording.
    unsafe { frame.record_into(NativeCommands::vulkan(commands.as_raw()), lists) }
}

fn a_frame_runs_among_the_hosts_commands(gpu: &Gpu) -> Outcome {
    let (mut host, gpu) = host(gpu);
    let image = host.image([4, 2]).unwrap();
    host.clear(image, paint('B'), &[]).unwrap();
    let pipeline = gpu.compute(INCREMENT)?;
    let counter = gpu.zeros(1)?;
    let set = gpu.set([&counter])?;
    let mut recorder = gpu.begin_command_list()?;
    recorder
        .compute_pass()
        .set_pipeline(&pipeline)
        .set_shader_resources(&set)
        .dispatch(1, 1, 1)?;
    let list = recorder.finish()?;
    gpu.frame(|frame| frame.run(&list))?;

    let mut frame = gpu.begin_frame()?;
    // These are enough to be translated in batches.
    for _ in 0..3000 {
        frame
            .compute_pass()
            .set_pipeline(&pipeline)
            .set_shader_resources(&set)
            .dispatch(1, 1, 1)?;
    }
    frame.run(&list)?;
    paint_top_left(&gpu, &mut frame, &wrap(&gpu, image)?)?;
    let count = frame.read_back_buffer::<u32>(&counter, ..)?;
    run_hosted(&host, |commands| record(frame, commands, &[]))?;
    assert_eq!(count.wait()?, [3002]);
    assert_eq!(hosts_picture(&mut host, image, &[]), "GGGB BBBB");
    Ok(())
}

/// Records a frame into a command buffer that is never submitted.
fn record_in_vain(host: &Host, frame: Frame, meanwhile: impl FnOnce(HostedFrame)) -> Outcome {
    let device = &host.device;
    let Ok(rhi::native::NativeDevice::Vulkan(handles)) = host.rhi.native() else {
        unreachable!()
    };
    // SAFETY: the pool is this function's own, and its command buffer never runs.
    unsafe {
        let pool = device
            .create_command_pool(
                &vk::CommandPoolCreateInfo::default().queue_family_index(handles.queue_family),
                None,
            )
            .unwrap();
        let commands = device
            .allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default()
                    .command_pool(pool)
                    .command_buffer_count(1),
            )
            .unwrap()[0];
        device
            .begin_command_buffer(commands, &Default::default())
            .unwrap();
        let hosted = record(frame, commands, &[]);
        device.destroy_command_pool(pool, None);
        hosted.map(meanwhile)
    }
}

fn a_dropped_frame_changes_nothing(gpu: &Gpu) -> Outcome {
    let (mut host, gpu) = host(gpu);
    let image = host.image([4, 2]).unwrap();
    host.clear(image, paint('B'), &[]).unwrap();
    let buffer = gpu.buffer(&[1_u32])?;
    let old = gpu.texture_of("RG")?;
    let new = gpu.target(RGBA8, 2, 1)?;
    let mut frame = gpu.begin_frame()?;
    frame.upload_buffer(&buffer, 0, &[2_u32])?;
    frame.copy_texture(&old, &new)?;
    paint_top_left(&gpu, &mut frame, &wrap(&gpu, image)?)?;
    frame.upload_texture(&old, &pixels("BB"))?;
    let ticket = frame.read_back_buffer::<u32>(&buffer, ..)?;
    record_in_vain(&host, frame, drop)?;
    fails(ticket.wait(), ErrorKind::Abandoned, &[]);
    assert_eq!(gpu.read::<u32>(&buffer)?, [1]);
    assert_eq!([gpu.picture(&old)?, gpu.picture(&new)?], ["RG", ".."]);
    // The host's image is still in the layout in which frames find it.
    assert_eq!(gpu.picture(&wrap(&gpu, image)?)?, "BBBB BBBB");
    Ok(())
}

fn other_work_has_to_wait(gpu: &Gpu) -> Outcome {
    let (host, gpu) = host(gpu);
    let buffer = gpu.buffer(&[1_u32])?;
    record_in_vain(&host, gpu.begin_frame()?, |hosted| {
        fails(
            gpu.read::<u32>(&buffer),
            ErrorKind::NotSubmitted,
            &["HostedFrame"],
        );
        fails(
            gpu.buffer(&vec![0_u8; 64 << 20]),
            ErrorKind::NotSubmitted,
            &[],
        );
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| gpu.read::<u32>(&buffer));
            std::thread::sleep(std::time::Duration::from_millis(20));
            assert!(!reader.is_finished());
            drop(hosted);
            assert_eq!(reader.join().unwrap(), Ok(vec![1]));
        });
    })?;
    record_in_vain(&host, gpu.begin_frame()?, |hosted| {
        gpu.shutdown();
        drop(hosted);
    })
}

/// A target of the host's that is 4 by 2, which its passes clear to blue and leave fit to be read.
struct HostTarget<'a> {
    device: &'a ash::Device,
    image: vk::Image,
    view: vk::ImageView,
    render_pass: vk::RenderPass,
    framebuffer: vk::Framebuffer,
}

impl<'a> HostTarget<'a> {
    const LAYOUT: vk::ImageLayout = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;

    fn new(device: &'a ash::Device, image: vk::Image) -> Self {
        let format = vk::Format::R8G8B8A8_UNORM;
        let attachments = [vk::AttachmentDescription::default()
            .format(format)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .initial_layout(Self::LAYOUT)
            .final_layout(Self::LAYOUT)];
        let colors = [vk::AttachmentReference::default().layout(Self::LAYOUT)];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        // SAFETY: each object is made from live ones, and they agree in format and size.
        unsafe {
            let info = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(format)
                .subresource_range(WHOLE_IMAGE);
            let views = [device.create_image_view(&info, None).unwrap()];
            let render_pass = device
                .create_render_pass(
                    &vk::RenderPassCreateInfo::default()
                        .attachments(&attachments)
                        .subpasses(&subpasses),
                    None,
                )
                .unwrap();
            let info = vk::FramebufferCreateInfo::default()
                .render_pass(render_pass)
                .attachments(&views)
                .width(4)
                .height(2)
                .layers(1);
            Self {
                device,
                image,
                view: views[0],
                render_pass,
                framebuffer: device.create_framebuffer(&info, None).unwrap(),
            }
        }
    }

    /// # Safety
    /// The command buffer is recording outside a pass.
    unsafe fn pass(
        &self,
        commands: vk::CommandBuffer,
        is_dynamic: bool,
        draw: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let device = self.device;
        let area = vk::Rect2D::default().extent(vk::Extent2D {
            width: 4,
            height: 2,
        });
        let blue = [vk::ClearValue {
            color: vk::ClearColorValue {
                float32: paint('B'),
            },
        }];
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let barrier = vk::ImageMemoryBarrier::default()
            .image(self.image)
            .subresource_range(WHOLE_IMAGE)
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        // SAFETY: the caller's promise, and the image has each layout that is named for it.
        unsafe {
            let transition = |from, to| {
                device.cmd_pipeline_barrier(
                    commands,
                    all,
                    all,
                    Default::default(),
                    &[],
                    &[],
                    &[barrier.old_layout(from).new_layout(to)],
                )
            };
            transition(vk::ImageLayout::UNDEFINED, Self::LAYOUT);
            if is_dynamic {
                let colors = [vk::RenderingAttachmentInfo::default()
                    .image_view(self.view)
                    .image_layout(Self::LAYOUT)
                    .load_op(vk::AttachmentLoadOp::CLEAR)
                    .clear_value(blue[0])];
                device.cmd_begin_rendering(
                    commands,
                    &vk::RenderingInfo::default()
                        .render_area(area)
                        .layer_count(1)
                        .color_attachments(&colors),
                );
                draw()?;
                device.cmd_end_rendering(commands);
            } else {
                let info = vk::RenderPassBeginInfo::default()
                    .render_pass(self.render_pass)
                    .framebuffer(self.framebuffer)
                    .render_area(area)
                    .clear_values(&blue);
                device.cmd_begin_render_pass(commands, &info, vk::SubpassContents::INLINE);
                draw()?;
                device.cmd_end_render_pass(commands);
            }
            transition(Self::LAYOUT, vk::ImageLayout::TRANSFER_SRC_OPTIMAL);
        }
        Ok(())
    }
}

impl Drop for HostTarget<'_> {
    fn drop(&mut self) {
        // SAFETY: the case has waited for its work.
        unsafe {
            self.device.destroy_framebuffer(self.framebuffer, None);
            self.device.destroy_render_pass(self.render_pass, None);
            self.device.destroy_image_view(self.view, None);
        }
    }
}

fn draws_go_into_the_hosts_pass(gpu: &Gpu) -> Outcome {
    let (mut host, gpu) = host(gpu);
    let image = host.image([4, 2]).unwrap();
    let device = host.device.clone();
    let target = HostTarget::new(&device, image);
    let fragment = "uniform sampler2D source; layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color; void main() { color = texture(source, uv); }";
    // This host calls dynamic rendering by its name in Vulkan 1.3.
    for is_dynamic in [false, !gpu.is_before_vulkan_1_3()] {
        let mut layout = TargetLayout::from(RGBA8);
        if !is_dynamic {
            // SAFETY: the render pass has this one format, and outlives the pipeline.
            layout = unsafe { layout.vulkan_render_pass(target.render_pass.as_raw(), 0) };
        }
        let source = gpu.target(RGBA8, 2, 2)?;
        let set = gpu.new_shader_resource_bindings([Binding::sampled_texture(
            "source",
            &source,
            &gpu.nearest()?,
        )])?;
        let pipeline = gpu.new_graphics_pipeline(pipeline_desc(COVER, fragment, layout.clone()))?;
        let list = gpu.new_draw_list(layout, |pass| {
            pass.set_pipeline(&pipeline)
                .set_shader_resources(&set)
                .draw(0..3, 0..1)
        })?;
        let mut frame = gpu.begin_frame()?;
        frame.upload_texture(&source, &pixels("RG YW"))?;
        let completion = run_hosted(&host, |commands| {
            let mut hosted = record(frame, commands, &[&list])?;
            // SAFETY: the draws go into a pass of their layout, in the frame's own command buffer.
            unsafe {
                target.pass(commands, is_dynamic, || {
                    hosted.draw(
                        NativeCommands::vulkan(commands.as_raw()),
                        &list,
                        Rect::new(1, 0, 2, 2),
                    )
                })
            }?;
            Ok(hosted)
        });
        drop((list, pipeline, set, source));
        completion?.wait()?;
        assert_eq!(hosts_picture(&mut host, image, &[]), "BRGB BYWB");
    }
    Ok(())
}

/// Hands a frame with one draw list to the host, and says whether rhi took it.
fn offer(host: &Host, gpu: &Gpu, list: &DrawList) -> Outcome {
    run_hosted(host, |commands| {
        record(gpu.begin_frame()?, commands, &[list])
    })?
    .wait()
}

fn the_hosts_pass_writes_no_member(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Bindless)?;
    let (host, gpu) = host(gpu);
    let fragment = "layout(binding = 0) buffer B { uint n; }; layout(location = 0) out vec4 color; void main() { n = 1u; color = vec4(1); }";
    let pipeline = gpu.new_graphics_pipeline(pipeline_desc(COVER, fragment, RGBA8))?;
    let offer_writing = |usage: BufferUsage| {
        let set = gpu.set([&gpu.new_buffer(usage, 4)?])?;
        let list = gpu.new_draw_list(RGBA8, |pass| {
            pass.set_pipeline(&pipeline)
                .set_shader_resources(&set)
                .draw(0..3, 0..1)
        })?;
        offer(&host, &gpu, &list)
    };
    offer_writing(BufferUsage::STORAGE)?;
    fails(
        offer_writing(BufferUsage::STORAGE | BufferUsage::TABLE),
        ErrorKind::Unsupported,
        &["`TABLE`"],
    );
    Ok(())
}

fn the_hosts_pass_gets_no_lowered_draws(gpu: &Gpu) -> Outcome {
    let (host, gpu) = host(gpu);
    let pipeline = gpu.new_graphics_pipeline(painter(RGBA8))?;
    let arguments = gpu.buffer(&[6_u32, 1, 0, 0])?;
    let list = gpu.new_draw_list(RGBA8, |pass| {
        pass.set_pipeline(&pipeline)
            .set_push_constants(&paint('G'))
            .set_vertex_data(0, &columns(0..2, 0.0))
            .draw_indirect(&arguments)
    })?;
    let outcome = offer(&host, &gpu, &list);
    if gpu.adapter().name.contains("llvmpipe") {
        fails(outcome, ErrorKind::Unsupported, &["indirect draws"]);
        return Ok(());
    }
    outcome
}

fn misuse(gpu: &Gpu) -> Outcome {
    let (host, gpu) = host(gpu);
    fails(
        record(gpu.begin_frame()?, vk::CommandBuffer::null(), &[]),
        ErrorKind::InvalidInput,
        &["null"],
    );
    let mut frame = gpu.begin_frame()?;
    frame.upload_buffer(&gpu.zeros(16 << 20)?, 0, &vec![1_u8; 64 << 20])?;
    fails(
        record_in_vain(&host, frame, drop),
        ErrorKind::LimitExceeded,
        &["part of the frame"],
    );
    let stranger = gpu.new_draw_list(RGBA8, |_| Ok(()))?;
    run_hosted(&host, |commands| {
        let mut hosted = record(gpu.begin_frame()?, commands, &[])?;
        // SAFETY: nothing is recorded.
        fails(
            unsafe {
                hosted.draw(
                    NativeCommands::vulkan(commands.as_raw()),
                    &stranger,
                    Rect::new(0, 0, 1, 1),
                )
            },
            ErrorKind::InvalidInput,
            &["record_into"],
        );
        Ok(hosted)
    })?
    .wait()
}
