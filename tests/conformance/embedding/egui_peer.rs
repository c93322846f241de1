//! Compares the painter with `egui_glow`, on egui's own windows of settings and of inspection.

use super::gl_context::HostContext;
use crate::harness::*;
use egui_glow::glow::{self, HasContext};
use glutin::config::Api;
use glutin::context::ContextAttributesBuilder;
use glutin::prelude::GlDisplay;
use rhi_egui::v0_38::{Painter, Screen};
use std::sync::Arc;

cases! { the_picture_matches_egui_glow }

const SIZE: [u32; 2] = [1200, 750];
const SCALE: f32 = 1.5;

fn show(context: &egui::Context) {
    egui::Window::new("Settings").show(context, |ui| context.settings_ui(ui));
    egui::Window::new("Textures")
        .default_pos([250.0, 30.0])
        .show(context, |ui| {
            let mut color = egui::Color32::from_rgba_unmultiplied(200, 100, 50, 128);
            egui::color_picker::color_picker_color32(
                ui,
                &mut color,
                egui::color_picker::Alpha::OnlyBlend,
            );
        });
    egui::Window::new("Style")
        .default_pos([450.0, 120.0])
        .show(context, |ui| ui.visuals().clone().ui(ui));
}

/// `egui_glow`, on a context of its own with a framebuffer of the picture's size.
struct Peer {
    painter: egui_glow::Painter,
    _context: HostContext,
}

impl Peer {
    fn new(gpu: &Gpu) -> Self {
        let context = HostContext::new(gpu, Api::OPENGL, ContextAttributesBuilder::new());
        // SAFETY: the context is current on this thread for as long as the painter lives.
        let gl = unsafe {
            let gl = glow::Context::from_loader_function_cstr(|name| {
                context.display.get_proc_address(name)
            });
            let colors = gl.create_renderbuffer().ok();
            gl.bind_renderbuffer(glow::RENDERBUFFER, colors);
            gl.renderbuffer_storage(
                glow::RENDERBUFFER,
                glow::RGBA8,
                SIZE[0] as i32,
                SIZE[1] as i32,
            );
            gl.bind_framebuffer(glow::FRAMEBUFFER, gl.create_framebuffer().ok());
            gl.framebuffer_renderbuffer(
                glow::FRAMEBUFFER,
                glow::COLOR_ATTACHMENT0,
                glow::RENDERBUFFER,
                colors,
            );
            gl
        };
        Self {
            painter: egui_glow::Painter::new(Arc::new(gl), "", None, false).unwrap(),
            _context: context,
        }
    }
}

fn the_picture_matches_egui_glow(gpu: &Gpu) -> Outcome {
    let mut peer = Peer::new(gpu);
    let colors = gpu.target(RGBA8, SIZE[0], SIZE[1])?;
    let mut painter = Painter::new(gpu, RGBA8)?;
    painter.set_dithering(false);
    let context = egui::Context::default();
    context.set_pixels_per_point(SCALE);
    // Windows take some frames to find their size and to fade in.
    for second in 0..4 {
        let input = egui::RawInput {
            time: Some(second.into()),
            screen_rect: Some(egui::Rect::from_min_size(
                egui::Pos2::ZERO,
                egui::vec2(800.0, 500.0),
            )),
            ..Default::default()
        };
        let mut output = context.run_ui(input, |ui| show(ui.ctx()));
        let primitives = context.tessellate(output.shapes, output.pixels_per_point);
        peer.painter.clear(SIZE, [0.0, 0.0, 0.0, 1.0]);
        peer.painter.paint_and_update_textures(
            SIZE,
            output.pixels_per_point,
            &primitives,
            &mut output.textures_delta.clone(),
        );
        let screen = Screen::new(SIZE, output.pixels_per_point);
        gpu.frame(|frame| {
            painter.prepare(frame, &mut output.textures_delta, &primitives, screen)?;
            painter.paint(
                &mut frame.render_pass(&cleared(&colors))?,
                &primitives,
                screen,
            )
        })?;
    }
    let expected = peer.painter.read_screen_rgba(SIZE);
    peer.painter.destroy();
    let own = gpu.texels::<u8>(&colors)?;
    assert!(
        own.chunks(4).filter(|pixel| pixel[0] > 100).count() > 5000,
        "there is little to see"
    );
    let differences = own
        .iter()
        .zip(expected.as_raw())
        .map(|(own, other)| own.abs_diff(*other));
    assert_eq!(differences.filter(|&difference| difference > 2).count(), 0);
    Ok(())
}
