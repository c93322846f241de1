//! What a window may refuse, each followed by the remedy that the error gives.

use super::desktop::{Desktop, destroy_from_outside};
use super::{assert_on_screen, desc, image, open, show};
use crate::harness::*;

cases! { a_second_swapchain a_second_device an_srgb_view sampling_the_image a_window_that_is_taken_away }

const RED: [f64; 4] = [1.0, 0.0, 0.0, 1.0];
const GREEN: [f64; 4] = [0.0, 1.0, 0.0, 1.0];

fn shows_green(gpu: &Gpu, swapchain: &Swapchain) -> Outcome {
    assert_eq!(show(gpu, swapchain, GREEN, |_| Ok(()))?, pixels("G"));
    Ok(())
}

/// This is what assigning a new swapchain to the variable of the old one does.
fn a_second_swapchain(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([1, 1]);
    let gpu = &open(gpu, &window)?;
    let first = gpu.new_swapchain(desc(&window))?;
    show(gpu, &first, RED, |_| Ok(()))?;
    let second = gpu.new_swapchain(desc(&window).present_mode(PresentMode::NoVSync))?;
    shows_green(gpu, &second)?;
    drop(first);
    shows_green(gpu, &second)?;
    assert_on_screen(&window, &pixels("G"));
    Ok(())
}

/// Android takes an app's window away whenever that leaves the screen, and gives it another later.
fn a_window_that_is_taken_away(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let gpu = &open(gpu, &desktop.window([1, 1]))?;
    let kept = gpu.buffer(&[7u32])?;
    for is_warned in [true, false, true] {
        let window = desktop.window([1, 1]);
        let swapchain = gpu.new_swapchain(desc(&window))?;
        shows_green(gpu, &swapchain)?;
        if !is_warned && destroy_from_outside(&window) {
            for _ in 0..4 {
                let shown = gpu.frame(|frame| frame.acquire(&swapchain).map(drop));
                if shown.is_err() {
                    fails(shown, ErrorKind::SurfaceLost, &[]);
                }
            }
        }
        drop(swapchain);
        drop(window);
        if !is_warned {
            // ANGLE's debug output tells of the loss too.
            let messages = gpu.take_messages();
            assert!(
                messages
                    .iter()
                    .all(|message| message.contains("no longer available")),
                "{messages:?}"
            );
        }
        assert_eq!(gpu.read::<u32>(&kept)?, [7]);
    }
    Ok(())
}

fn a_second_device(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([1, 1]);
    let first_gpu = &open(gpu, &window)?;
    let second_gpu = &open(gpu, &window)?;
    let first = first_gpu.new_swapchain(desc(&window))?;
    show(first_gpu, &first, RED, |_| Ok(()))?;
    let attempt = second_gpu.new_swapchain(desc(&window));
    drop(first);
    let second = match attempt {
        Ok(second) => second,
        refusal => {
            fails(
                refusal,
                ErrorKind::SurfaceLost,
                &["drop that swapchain first"],
            );
            second_gpu.new_swapchain(desc(&window))?
        }
    };
    shows_green(second_gpu, &second)?;
    assert_on_screen(&window, &pixels("G"));
    Ok(())
}

fn an_srgb_view(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([1, 1]);
    let gpu = &open(gpu, &window)?;
    let plain = gpu.new_swapchain(desc(&window).samples(4))?;
    let twin = if plain.format() == RGBA8 {
        TextureFormat::Rgba8Srgb
    } else {
        TextureFormat::Bgra8Srgb
    };
    gpu.frame(|frame| {
        let backbuffer = image(frame, &plain)?;
        for texture in [backbuffer.texture(), backbuffer.multisampled().unwrap()] {
            let target = cleared(texture.view().format(twin));
            fails(
                frame.render_pass(&target),
                ErrorKind::InvalidInput,
                &["`SwapchainDesc::srgb`"],
            );
        }
        Ok(())
    })?;
    drop(plain);

    let encoded = gpu.new_swapchain(desc(&window).srgb(true))?;
    let shown = show(gpu, &encoded, [0.5, 0.5, 0.5, 1.0], |_| Ok(()))?;
    assert_near(shown.as_flattened(), &[188, 188, 188, 255], 1);
    Ok(())
}

fn sampling_the_image(gpu: &Gpu) -> Outcome {
    let desktop = Desktop::take();
    let window = desktop.window([1, 1]);
    let gpu = &open(gpu, &window)?;
    let swapchain = gpu.new_swapchain(desc(&window))?;
    let copy = gpu.target(swapchain.format(), 1, 1)?;
    let sampler = gpu.nearest()?;
    let sample = |texture: &Texture| {
        let binding = Binding::sampled_texture("source", texture, &sampler);
        gpu.shaded(
            [1, 1],
            "uniform sampler2D source;",
            "texture(source, uv)",
            [binding],
        )
    };
    gpu.frame(|frame| {
        let backbuffer = image(frame, &swapchain)?;
        frame.render_pass(&backbuffer.render_target(GREEN))?;
        let view = backbuffer.texture();
        fails(
            sample(view),
            ErrorKind::InvalidInput,
            &["a texture of your own", "copy"],
        );
        frame.copy_texture(view, &copy)
    })?;
    assert_eq!(sample(&copy)?, "G");
    Ok(())
}
