//! What a window offers, and the choices among that.

use super::desktop::Desktop;
use super::{assert_on_screen, desc, image, open, show};
use crate::graphics::bottom_up::{coloring, draw, top_half};
use crate::harness::*;

cases! { what_is_listed_works the_present_mode_changes frame_latencies bottom_up blits_to_the_image a_late_capture_lacks_nothing }

const GREEN: [f64; 4] = [0.0, 1.0, 0.0, 1.0];

fn what_is_listed_works(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([4, 2]);
    let gpu = &open(gpu, &window)?;
    let support = gpu.window_support(window.clone())?;
    assert!(support.color_spaces().contains(&ColorSpace::Srgb));
    assert!(support.present_modes().contains(&PresentMode::VSync));
    for space in [
        ColorSpace::Srgb,
        ColorSpace::ExtendedLinear,
        ColorSpace::Hdr10,
    ] {
        let desc = desc(&window).color_space(space);
        if !support.color_spaces().contains(&space) {
            fails(
                gpu.new_swapchain(desc.clone()),
                ErrorKind::Unsupported,
                &["window_support"],
            );
        }
        for format in support.formats(space) {
            let swapchain = gpu.new_swapchain(desc.clone().format(format))?;
            assert_eq!(swapchain.format(), format);
            gpu.frame(|frame| {
                let target = image(frame, &swapchain)?.render_target(GREEN);
                frame.render_pass(&target).map(drop)
            })?;
        }
    }
    Ok(())
}

fn the_present_mode_changes(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([2, 1]);
    let gpu = &open(gpu, &window)?;
    let swapchain = gpu.new_swapchain(desc(&window))?;
    for (mode, letter) in [
        (PresentMode::VSync, 'R'),
        (PresentMode::NoVSync, 'G'),
        (PresentMode::VSync, 'B'),
    ] {
        swapchain.set_present_mode(mode);
        show(gpu, &swapchain, paint(letter).map(f64::from), |_| Ok(()))?;
        assert_on_screen(&window, &[rgba(letter); 2]);
    }
    Ok(())
}

fn frame_latencies(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([2, 1]);
    let gpu = &open(gpu, &window)?;
    for latency in 1..=3 {
        let swapchain = gpu.new_swapchain(desc(&window).frame_latency(latency as u32))?;
        let mut submitted: Vec<Completion> = Vec::new();
        for number in 0..8usize {
            let mut frame = gpu.begin_frame()?;
            let target = image(&mut frame, &swapchain)?.render_target(GREEN);
            if let Some(earlier) = number.checked_sub(latency) {
                assert!(submitted[earlier].is_ready()?);
            }
            frame.render_pass(&target)?;
            submitted.push(frame.submit()?);
        }
    }
    for latency in [0, 4] {
        fails(
            gpu.new_swapchain(desc(&window).frame_latency(latency)),
            ErrorKind::InvalidInput,
            &["1 to 3"],
        );
    }
    Ok(())
}

fn bottom_up(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([2, 2]);
    let gpu = &open(gpu, &window)?;
    let swapchain = gpu.new_swapchain(
        desc(&window)
            .bottom_up()
            .depth_stencil(gpu.depth_stencil_format()),
    )?;
    let pipeline = gpu.new_graphics_pipeline(
        coloring("vec4(1, 0, 0, 1)", &swapchain)?.cull_mode(CullMode::Back),
    )?;
    for _ in 0..2 {
        let drawn = show(gpu, &swapchain, GREEN, |pass| {
            draw(pass.set_pipeline(&pipeline), &top_half(0.0))
        })?;
        assert_eq!(letters(&drawn, 2), "GG RR");
        assert_on_screen(&window, &pixels("RR GG"));
    }
    Ok(())
}

fn blits_to_the_image(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([4, 2]);
    let gpu = &open(gpu, &window)?;
    let swapchain = gpu.new_swapchain(desc(&window))?;
    let picture = gpu.texture_of("RG BY")?;
    let small = gpu.target(RGBA8, 2, 2)?;
    gpu.frame(|frame| {
        let backbuffer = image(frame, &swapchain)?;
        frame.blit(&picture, backbuffer.texture(), Filter::Nearest)?;
        frame.blit(backbuffer.texture(), &small, Filter::Linear)
    })?;
    assert_on_screen(&window, &pixels("RRGG BBYY"));
    assert_eq!(gpu.picture(&small)?, "RG BY");
    Ok(())
}

fn a_late_capture_lacks_nothing(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([1, 1]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("window.rhic");
    let captured = gpu.another_with(|options| {
        options
            .display(window.clone())
            .capture(&path)
            .capture_frames(1..)
    })?;
    let swapchain = captured.new_swapchain(desc(&window))?;
    for _ in 0..3 {
        show(&captured, &swapchain, GREEN, |_| Ok(()))?;
    }
    captured.shutdown();

    let capture = rhi_replay::Capture::open(&path)?;
    let replay = rhi_replay::replay(
        &capture,
        open_with(gpu.options())?,
        rhi_replay::Tolerance::DEFAULT,
        &|| (),
    )?;
    assert_eq!(replay.identical, 2);
    assert!(replay.gaps.is_empty(), "{:?}", replay.gaps);
    Ok(())
}
