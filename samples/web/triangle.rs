//! The triangle, on a canvas with no library for windows.

#![cfg(target_family = "wasm")]

#[path = "../triangle/draw.rs"]
mod draw;
mod page;

use js_sys::futures::JsFuture;
use rhi::web::Canvas;
use rhi::{Acquired, Options, SwapchainDesc};
use std::sync::Arc;
use wasm_bindgen::prelude::*;

/// Draws until something fails.
#[wasm_bindgen]
pub fn triangle() -> js_sys::Promise {
    page::run::<bool>(async {
        let canvas = Arc::new(Canvas::select("canvas")?);
        let rhi = rhi::open_async(Options::new().window(canvas.clone())).await?;
        let [width, height] = canvas.size();
        let swapchain = rhi.new_swapchain(SwapchainDesc::new(canvas, width, height))?;
        let triangle = draw::Triangle::new(&rhi, &swapchain)?;
        loop {
            let mut frame = rhi.begin_frame()?;
            if let Acquired::Ready(backbuffer) = frame.acquire(&swapchain)? {
                let target = backbuffer.render_target([0.01, 0.01, 0.02, 1.0]);
                triangle.draw(&mut frame.render_pass(&target)?)?;
            }
            frame.submit()?;
            _ = JsFuture::from(page::next_frame()).await;
        }
    })
}
