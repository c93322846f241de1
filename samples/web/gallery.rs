//! The particles and the viewer, through winit, and the filter. Each is the code of the desktop's sample.

#![cfg(target_family = "wasm")]

mod page;
mod window;

#[path = "../filter/ink.rs"]
mod ink;
#[path = "../particles/swarm.rs"]
mod swarm;

#[path = "../viewer/bloom.rs"]
mod bloom;
#[path = "../viewer/camera.rs"]
mod camera;
#[path = "../viewer/effect.rs"]
mod effect;
#[path = "../viewer/environment.rs"]
mod environment;
#[path = "../viewer/geometry.rs"]
mod geometry;
#[path = "../viewer/model.rs"]
#[allow(dead_code, reason = "only a loaded model has some of it")]
mod model;
#[path = "../viewer/renderer.rs"]
mod renderer;
#[path = "../viewer/shadows.rs"]
mod shadows;
#[path = "../viewer/still_life.rs"]
mod still_life;

use js_sys::Promise;
use rhi::{Acquired, Feature, Options};
use wasm_bindgen::prelude::*;
use window::Window;

/// Resolves to the inked pixels.
#[wasm_bindgen]
pub fn filter(width: u32, height: u32, pixels: Vec<u8>) -> Promise {
    page::run(async move {
        let rhi = rhi::open_async(Options::new().require(Feature::Compute)).await?;
        let shader = rhi_sample_shaders::ink::shader()?;
        let inked = ink::ink(&rhi, &shader, [width, height], &pixels)?.await?;
        Ok(js_sys::Uint8ClampedArray::from(&inked[..]))
    })
}

/// Draws until something fails.
#[wasm_bindgen]
pub fn particles(canvas: web_sys::HtmlCanvasElement) -> Promise {
    page::run::<bool>(async {
        let window = Window::on(canvas).await?;
        let rhi = rhi::open_async(window.options().require(Feature::Compute)).await?;
        let mut swarm = swarm::Swarm::new(rhi.clone(), window.new_swapchain(&rhi)?)?;
        loop {
            window.next_frame(&rhi).await?;
            swarm.advance(window.size())?;
        }
    })
}

/// Draws until something fails.
#[wasm_bindgen]
pub fn viewer(canvas: web_sys::HtmlCanvasElement) -> Promise {
    page::run::<bool>(async {
        let window = Window::on(canvas).await?;
        let rhi = rhi::open_async(window.options()).await?;
        let swapchain = window.new_swapchain(&rhi)?;
        let mut model = still_life::still_life();
        model.stand_on_floor();
        let mut renderer =
            renderer::Renderer::new(&rhi, &model, &environment::daylight(), swapchain.format())?;
        let mut camera = camera::Camera::default();
        loop {
            for event in window.next_frame(&rhi).await? {
                camera.follow(&event);
            }
            let mut frame = rhi.begin_frame()?;
            if let Acquired::Ready(backbuffer) = frame.acquire(&swapchain)? {
                renderer.draw(&mut frame, &camera, backbuffer.texture())?;
            }
            frame.submit()?;
        }
    })
}
