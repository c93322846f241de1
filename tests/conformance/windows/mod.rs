//! Swapchains, in real windows.

pub mod choices;
pub mod desktop;
pub mod remedies;

use crate::compute::lifetimes::{live, orders};
use crate::harness::*;
use desktop::{Desktop, Window, resize, screenshot, soon};
use std::any::Any;
use std::sync::Arc;

cases! {
    shows_the_right_way_up encodes_srgb_only_when_asked depth_and_samples_follow_the_size many_resizes a_minimized_window
    several_windows_in_a_frame modes readbacks_keep_their_latency an_image_serves_one_frame any_drop_order
    a_display_does_not_override_the_adapter
}

fn open(gpu: &Gpu, window: &Arc<Window>) -> Result<Gpu> {
    gpu.another_with(|options| options.display(window.clone()))
}

fn desc(window: &Arc<Window>) -> SwapchainDesc {
    SwapchainDesc::new(
        window.clone(),
        window.inner_size().width,
        window.inner_size().height,
    )
}

fn image(frame: &mut Frame, swapchain: &Swapchain) -> Result<Backbuffer> {
    match frame.acquire(swapchain)? {
        Acquired::Ready(backbuffer) => Ok(backbuffer),
        other => panic!("the window is {other:?}"),
    }
}

fn as_rgba(mut pixels: Vec<[u8; 4]>, swapchain: &Swapchain) -> Vec<[u8; 4]> {
    if matches!(
        swapchain.format(),
        TextureFormat::Bgra8Unorm | TextureFormat::Bgra8Srgb
    ) {
        pixels.iter_mut().for_each(|pixel| pixel.swap(0, 2));
    }
    pixels
}

/// Shows a frame, and gives its pixels.
fn show(
    gpu: &Gpu,
    swapchain: &Swapchain,
    clear: [f64; 4],
    draw: impl FnOnce(&mut RenderPass<'_>) -> Outcome,
) -> Result<Vec<[u8; 4]>> {
    let ticket = gpu.frame(|frame| {
        let backbuffer = image(frame, swapchain)?;
        draw(&mut frame.render_pass(&backbuffer.render_target(clear))?)?;
        frame.read_back_texture(backbuffer.texture())
    })?;
    Ok(as_rgba(ticket.wait()?, swapchain))
}

#[track_caller]
fn assert_on_screen(window: &Window, expected: &[[u8; 4]]) {
    assert!(
        soon(|| screenshot(window).is_none_or(|shown| shown == expected)),
        "the screen has {:?}",
        screenshot(window)
    );
}

fn shows_the_right_way_up(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([4, 2]);
    let gpu = &open(gpu, &window)?;
    let swapchain = gpu.new_swapchain(desc(&window))?;
    let pipeline = gpu.new_graphics_pipeline(painter(&swapchain).cull_mode(CullMode::Back))?;
    for (letter, expected) in [('G', "GGGB BBBB"), ('R', "RRRB BBBB")].repeat(3) {
        let shown = show(gpu, &swapchain, [0.0, 0.0, 1.0, 1.0], |pass| {
            fill(
                pass.set_pipeline(&pipeline),
                &quad([-1.0, 1.0, 0.5, 0.0], 0.0),
                letter,
            )
        })?;
        assert_eq!(letters(&shown, 4), expected);
        assert_on_screen(&window, &shown);
    }
    Ok(())
}

fn encodes_srgb_only_when_asked(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    for (srgb, grey) in [(false, 128), (true, 188)] {
        let window = desktop.window([4, 1]);
        let gpu = &open(gpu, &window)?;
        let swapchain = gpu.new_swapchain(desc(&window).srgb(srgb))?;
        let pipeline = gpu.new_graphics_pipeline(painter(&swapchain))?;
        let shown = show(gpu, &swapchain, [0.5, 0.5, 0.5, 1.0], |pass| {
            pass.set_pipeline(&pipeline)
                .set_push_constants(&[0.5f32, 0.5, 0.5, 1.0])
                .set_vertex_data(0, &columns(0..2, 0.0))
                .draw(0..6, 0..1)
        })?;
        assert_near(
            shown.as_flattened(),
            [[grey, grey, grey, 255]; 4].as_flattened(),
            1,
        );
        assert_on_screen(&window, &shown);
    }
    Ok(())
}

fn depth_and_samples_follow_the_size(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([4, 1]);
    let gpu = &open(gpu, &window)?;
    let swapchain = gpu.new_swapchain(
        desc(&window)
            .depth_stencil(TextureFormat::Depth32Float)
            .samples(4),
    )?;
    let pipeline = gpu.new_graphics_pipeline(painter(&swapchain).depth_test(CompareOp::Less))?;
    for ([width, height], expected) in [
        ([4, 1], "GGR."),
        ([8, 2], "GGGGRR.. GGGGRR.."),
        ([2, 3], "G? G? G?"),
    ] {
        resize(&window, [width, height]);
        swapchain.resize(width, height);
        let shown = show(gpu, &swapchain, BLACK, |pass| {
            fill(pass.set_pipeline(&pipeline), &columns(0..2, 0.25), 'G')?;
            fill(pass, &columns(0..3, 0.5), 'R')
        })?;
        assert_eq!(letters(&shown, width), expected);
        assert_on_screen(&window, &shown);
    }
    Ok(())
}

fn many_resizes(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([64, 64]);
    let gpu = &open(gpu, &window)?;
    let (swapchain, mut counts) = (
        gpu.new_swapchain(desc(&window).depth_stencil(TextureFormat::Depth16))?,
        Vec::new(),
    );
    for [width, height] in [[320, 200], [801, 601]]
        .into_iter()
        .cycle()
        .take(setting("RESIZES", 40) as usize)
    {
        resize(&window, [width, height]);
        swapchain.resize(width, height);
        gpu.frame(|frame| {
            let backbuffer = image(frame, &swapchain)?;
            let sizes = [backbuffer.texture(), backbuffer.depth_stencil().unwrap()]
                .map(|texture| texture.level_size(0));
            assert_eq!(sizes, [[width, height, 1]; 2]);
            frame
                .render_pass(&backbuffer.render_target(BLACK))
                .map(drop)
        })?;
        counts.push(live(gpu)?);
    }
    assert_eq!(counts.first(), counts.last());
    Ok(())
}

fn a_minimized_window(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([2, 1]);
    let gpu = &open(gpu, &window)?;
    let (swapchain, buffer) = (gpu.new_swapchain(desc(&window))?, gpu.zeros(1000)?);
    show(gpu, &swapchain, BLACK, |_| Ok(()))?;
    let before = live(gpu)?;
    swapchain.resize(0, 0);
    for value in 1..=100u32 {
        let mut frame = gpu.begin_frame()?;
        frame.upload_buffer(&buffer, 0, &[value; 1000])?;
        assert!(matches!(frame.acquire(&swapchain)?, Acquired::Minimized));
        frame.submit()?;
    }
    assert_eq!((gpu.read::<u32>(&buffer)?[999], live(gpu)?), (100, before));
    swapchain.resize(2, 1);
    assert_eq!(
        show(gpu, &swapchain, [0.0, 1.0, 0.0, 1.0], |_| Ok(()))?,
        pixels("GG")
    );
    assert_on_screen(&window, &pixels("GG"));
    Ok(())
}

fn several_windows_in_a_frame(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let windows = [desktop.window([2, 1]), desktop.window([1, 3])];
    windows[1].set_outer_position(winit::dpi::PhysicalPosition::new(50, 50));
    let gpu = &open(gpu, &windows[0])?;
    let swapchains = [
        gpu.new_swapchain(desc(&windows[0]))?,
        gpu.new_swapchain(desc(&windows[1]))?,
    ];
    for pictures in [["RG", "BYW"], ["MC", "GGR"]].repeat(3) {
        let (mut frame, mut tickets) = (gpu.begin_frame()?, Vec::new());
        for (swapchain, picture) in swapchains.iter().zip(pictures) {
            let (backbuffer, texels) = (
                image(&mut frame, swapchain)?,
                as_rgba(pixels(picture), swapchain),
            );
            frame.upload_texture(backbuffer.texture(), &texels)?;
            tickets.push((
                frame.read_back_texture::<[u8; 4]>(backbuffer.texture())?,
                texels,
            ));
        }
        frame.submit()?;
        tickets
            .into_iter()
            .for_each(|(ticket, texels)| assert_eq!(ticket.wait(), Ok(texels)));
        windows
            .iter()
            .zip(pictures)
            .for_each(|(window, picture)| assert_on_screen(window, &pixels(picture)));
    }
    Ok(())
}

/// What a window system does not offer is a typed error.
fn modes(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    type Change = fn(SwapchainDesc) -> SwapchainDesc;
    let changes: [(Change, bool); 5] = [
        (|desc| desc.present_mode(PresentMode::NoVSync), true),
        (|desc| desc.alpha_mode(AlphaMode::Premultiplied), false),
        (|desc| desc.alpha_mode(AlphaMode::Straight), false),
        (|desc| desc.format(TextureFormat::Bgra8Unorm), false),
        (|desc| desc.format(TextureFormat::Rgba8Unorm), false),
    ];
    for (change, always_works) in changes {
        let window = desktop.window([1, 1]);
        let gpu = &open(gpu, &window)?;
        fails(
            gpu.new_swapchain(desc(&window).format(TextureFormat::R32Uint)),
            ErrorKind::Unsupported,
            &["R32Uint"],
        );
        fails(
            gpu.new_swapchain(desc(&window).format(TextureFormat::Rgba16Float)),
            ErrorKind::Unsupported,
            &["sRGB"],
        );
        match gpu.new_swapchain(change(desc(&window))) {
            Ok(swapchain) => assert_eq!(
                show(gpu, &swapchain, [1.0, 0.0, 0.0, 1.0], |_| Ok(()))?,
                pixels("R")
            ),
            Err(error) => assert!(
                !always_works && error.kind() == ErrorKind::Unsupported,
                "{error}"
            ),
        }
    }
    Ok(())
}

fn readbacks_keep_their_latency(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([300, 300]);
    let gpu = &open(gpu, &window)?;
    let (swapchain, mut tickets) = (
        gpu.new_swapchain(desc(&window))?,
        Vec::<Readback<[u8; 4]>>::new(),
    );
    for shade in 0..20 {
        let mut frame = gpu.begin_frame()?;
        let backbuffer = image(&mut frame, &swapchain)?;
        if let Some(due) = tickets
            .len()
            .checked_sub(gpu.limits().readback_latency_frames as usize)
        {
            assert!(tickets[due].is_ready()?);
            assert_eq!(tickets[due].wait()?[0], [due as u8; 4]);
        }
        frame.render_pass(&backbuffer.render_target([f64::from(shade) / 255.0; 4]))?;
        tickets.push(frame.read_back_texture(backbuffer.texture())?);
        frame.submit()?;
    }
    Ok(())
}

fn an_image_serves_one_frame(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([1, 1]);
    let gpu = &open(gpu, &window)?;
    let swapchain = gpu.new_swapchain(desc(&window))?;
    for _ in 0..5 {
        let (mut holder, mut other) = (gpu.begin_frame()?, gpu.begin_frame()?);
        let target = image(&mut holder, &swapchain)?.render_target(BLACK);
        fails(
            other.acquire(&swapchain),
            ErrorKind::InvalidInput,
            &["open frame"],
        );
        fails(
            other.render_pass(&target),
            ErrorKind::InvalidInput,
            &["acquired"],
        );
        fails(
            gpu.begin_command_list()?.render_pass(&target),
            ErrorKind::InvalidInput,
            &["acquired"],
        );
    }
    let mut impostor = gpu.begin_frame()?;
    *impostor = gpu.begin_command_list()?;
    fails(
        impostor.acquire(&swapchain),
        ErrorKind::InvalidInput,
        &["command list"],
    );
    assert_eq!(show(gpu, &swapchain, [1.0; 4], |_| Ok(()))?, pixels("W"));
    for _ in 0..4 {
        let untouched = gpu.frame(|frame| {
            image(frame, &swapchain)
                .and_then(|image| frame.read_back_texture::<u8>(image.texture()))
        })?;
        assert_eq!(untouched.wait()?, [0; 4]);
    }
    Ok(())
}

fn any_drop_order(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    for order in orders() {
        let window = desktop.window([4, 1]);
        let gpu = open(gpu, &window)?;
        let (swapchain, vertices) = (
            gpu.new_swapchain(desc(&window))?,
            gpu.buffer(&columns(0..3, 0.0))?,
        );
        let (pipeline, mut frame) = (
            gpu.new_graphics_pipeline(painter(&swapchain))?,
            gpu.begin_frame()?,
        );
        let backbuffer = image(&mut frame, &swapchain)?;
        frame
            .render_pass(&backbuffer.render_target(BLACK))?
            .set_pipeline(&pipeline)
            .set_push_constants(&paint('G'))
            .set_vertex_buffer(0, &vertices)
            .draw(0..6, 0..1)?;
        let ticket = frame.read_back_texture(backbuffer.texture())?;
        frame.submit()?;
        drop(window);
        let mut handles = [
            Box::new(gpu) as Box<dyn Any>,
            Box::new(vertices),
            Box::new(pipeline),
            Box::new(swapchain),
        ]
        .map(Some);
        order
            .into_iter()
            .for_each(|position| handles[position] = None);
        assert_eq!(letters(&ticket.wait()?, 4), "GGG.");
    }
    Ok(())
}

fn a_display_does_not_override_the_adapter(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([1, 1]);
    let mut adapter = open(gpu, &window)?.adapter().clone();
    let choose = |adapter: &AdapterInfo| {
        gpu.another_with(|options| options.display(window.clone()).adapter(adapter))
    };
    assert_eq!(choose(&adapter)?.adapter().name, adapter.name);
    adapter.name = "Absent".into();
    fails(choose(&adapter), ErrorKind::Unavailable, &["Absent"]);
    Ok(())
}
