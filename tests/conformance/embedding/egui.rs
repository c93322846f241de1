//! The painter of `rhi-egui`.

use crate::harness::*;
use egui::epaint::{ImageDelta, Mesh, Primitive};
use egui::{
    ClippedPrimitive, Color32, ColorImage, PaintCallbackInfo, TextureId, TextureOptions,
    TexturesDelta, pos2,
};
use rhi_egui::v0_38::{Callback, Painter, Screen, paint_callback};

cases! { textures_change_in_part_and_go user_textures_and_gamma callbacks_among_meshes several_samples the_package_is_up_to_date }

/// Two pixels to a point.
const SCALE: f32 = 2.0;
const FIRST: TextureId = TextureId::Managed(0);

fn area(left: f32, right: f32) -> egui::Rect {
    egui::Rect::from_min_max(pos2(left / SCALE, 0.0), pos2(right / SCALE, 1.0 / SCALE))
}

fn image(id: TextureId, rect: egui::Rect, tint: Color32) -> ClippedPrimitive {
    let mut mesh = Mesh::with_texture(id);
    mesh.add_rect_with_uv(
        rect,
        egui::Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0)),
        tint,
    );
    ClippedPrimitive {
        clip_rect: egui::Rect::EVERYTHING,
        primitive: Primitive::Mesh(mesh),
    }
}

fn change(picture: &str, left: Option<usize>) -> TexturesDelta {
    let image =
        ColorImage::from_rgba_premultiplied([picture.len(), 1], pixels(picture).as_flattened());
    let change = match left {
        Some(left) => ImageDelta::partial([left, 0], image, TextureOptions::NEAREST),
        None => ImageDelta::full(image, TextureOptions::NEAREST),
    };
    let mut delta = TexturesDelta::default();
    delta.set.entry(FIRST).or_default().push(change);
    delta
}

fn show(
    gpu: &Gpu,
    painter: &mut Painter,
    target: &RenderTarget,
    mut delta: TexturesDelta,
    primitives: &[ClippedPrimitive],
) -> Outcome {
    let screen = Screen::new([4, 1], SCALE);
    gpu.frame(|frame| {
        painter.prepare(frame, &mut delta, primitives, screen)?;
        painter.paint(&mut frame.render_pass(target)?, primitives, screen)
    })
}

fn textures_change_in_part_and_go(gpu: &Gpu) -> Outcome {
    let colors = gpu.target(RGBA8, 4, 1)?;
    let mut painter = Painter::new(gpu, RGBA8)?;
    let mut last = change("Y", Some(0));
    last.free.insert(FIRST);
    for (delta, expected) in [
        (change("RRRR", None), "RRRR"),
        (change("GB", Some(1)), "RGBR"),
        (last, "YGBR"),
        (TexturesDelta::default(), "...."),
    ] {
        show(
            gpu,
            &mut painter,
            &cleared(&colors),
            delta,
            &[image(FIRST, area(0.0, 4.0), Color32::WHITE)],
        )?;
        assert_eq!(gpu.picture(&colors)?, expected);
    }
    Ok(())
}

fn user_textures_and_gamma(gpu: &Gpu) -> Outcome {
    for target_format in [RGBA8, TextureFormat::Rgba8Srgb] {
        let colors = gpu.target(target_format, 4, 1)?;
        let mut painter = Painter::new(gpu, target_format)?;
        let mut primitives = Vec::new();
        for (left, format) in [(0.0, RGBA8), (2.0, TextureFormat::Rgba8Srgb)] {
            let texture =
                gpu.new_texture_with(TextureDesc::new_2d(format, 1, 1), &[200_u8, 100, 20, 255])?;
            let id = painter.register_texture(&texture, &gpu.nearest()?)?;
            primitives.push(image(
                id,
                area(left, left + 2.0),
                Color32::from_rgb(255, 128, 255),
            ));
        }
        show(
            gpu,
            &mut painter,
            &cleared(&colors),
            TexturesDelta::default(),
            &primitives,
        )?;
        assert_near(&gpu.texels(&colors)?, &[200, 50, 20, 255].repeat(4), 1);
    }
    Ok(())
}

/// Paints the right half of its rectangle, in a colour that it uploads.
struct HalfPainter {
    pipeline: GraphicsPipeline,
    vertices: Buffer,
}

impl Callback for HalfPainter {
    fn prepare(&self, recorder: &mut Recorder, _: &PaintCallbackInfo) -> Outcome {
        recorder.upload_buffer(&self.vertices, 0, &columns(2..4, 0.0))
    }

    fn paint(&self, pass: &mut RenderPass<'_>, _: &PaintCallbackInfo) -> Outcome {
        pass.set_pipeline(&self.pipeline)
            .set_vertex_buffer(0, &self.vertices)
            .set_push_constants(&paint('G'))
            .draw(0..6, 0..1)
    }
}

fn callbacks_among_meshes(gpu: &Gpu) -> Outcome {
    let colors = gpu.target(RGBA8, 4, 1)?;
    let callback = HalfPainter {
        pipeline: gpu.new_graphics_pipeline(painter(RGBA8))?,
        vertices: gpu.zeros(18)?,
    };
    let primitives = [
        image(FIRST, area(0.0, 4.0), Color32::RED),
        // It reaches past the screen, and only part of what it paints is inside its clip rectangle.
        ClippedPrimitive {
            clip_rect: area(0.0, 2.0),
            primitive: Primitive::Callback(paint_callback(area(-1.0, 3.0), callback)),
        },
        image(FIRST, area(3.0, 4.0), Color32::BLUE),
        ClippedPrimitive {
            clip_rect: area(2.0, 4.0),
            primitive: Primitive::Clear(area(0.0, 3.0)),
        },
    ];
    show(
        gpu,
        &mut Painter::new(gpu, RGBA8)?,
        &cleared(&colors),
        change("W", None),
        &primitives,
    )?;
    assert_eq!(gpu.picture(&colors)?, "RG.B");
    Ok(())
}

fn several_samples(gpu: &Gpu) -> Outcome {
    let colors = gpu.target(RGBA8, 4, 1)?;
    let samples = gpu.new_texture(
        TextureDesc::new_2d(RGBA8, 4, 1)
            .samples(4)
            .usage(TextureUsage::RENDER_TARGET),
    )?;
    let target = RenderTarget::new().color(
        ColorAttachment::new(&samples)
            .clear(BLACK)
            .resolve_to(&colors),
    );
    show(
        gpu,
        &mut Painter::new(gpu, &target)?,
        &target,
        change("W", None),
        &[image(FIRST, area(0.0, 1.5), Color32::RED)],
    )?;
    assert_near(
        &gpu.texels(&colors)?[..8],
        &[255, 0, 0, 255, 128, 0, 0, 255],
        1,
    );
    Ok(())
}

fn the_package_is_up_to_date(_: &Gpu) -> Outcome {
    let stages = [
        (
            Stage::Vertex,
            include_str!("../../../rhi/egui/shaders/mesh.vert"),
        ),
        (
            Stage::Fragment,
            include_str!("../../../rhi/egui/shaders/mesh.frag"),
        ),
    ];
    assert!(
        graphics_shader(&stages).to_bytes() == include_bytes!("../../../rhi/egui/shaders/mesh.rhi"),
        "run rhi/egui/shaders/bake.sh"
    );
    Ok(())
}
