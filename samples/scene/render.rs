//! A lit, textured, shadowed and multisampled scene, in two passes.

use super::mesh::Mesh;
use glam::{Mat4, Vec3};
use rhi::bake::{Baker, Source};
use rhi::*;

const EYE: Vec3 = Vec3::new(3.6, 3.0, 5.6);
const SUN: Vec3 = Vec3::new(-0.48, 0.8, 0.36);
const SKY: [f64; 4] = [0.02, 0.03, 0.06, 1.0];
const SAMPLES: u32 = 4;

struct Object {
    mesh: Mesh,
    model: Mat4,
    tint: [f32; 3],
}

fn objects(rhi: &Rhi) -> Result<[Object; 4]> {
    let at = |x, y, z| Mat4::from_translation(Vec3::new(x, y, z));
    Ok([
        Object {
            mesh: Mesh::floor(rhi)?,
            model: Mat4::IDENTITY,
            tint: [0.7, 0.7, 0.68],
        },
        Object {
            mesh: Mesh::ring(rhi, 0.9, 0.35)?,
            model: at(-0.9, 1.25, -0.5) * Mat4::from_rotation_x(1.3),
            tint: [0.95, 0.3, 0.08],
        },
        Object {
            mesh: Mesh::ring(rhi, 0.0, 0.8)?,
            model: at(1.4, 0.8, 0.1),
            tint: [0.08, 0.4, 0.9],
        },
        Object {
            mesh: Mesh::ring(rhi, 0.0, 0.4)?,
            model: at(0.1, 0.4, 1.9),
            tint: [0.2, 0.75, 0.25],
        },
    ])
}

/// A mipmapped square of four checks.
fn checks(rhi: &Rhi, frame: &mut Frame) -> Result<Texture> {
    let texel = |index: u32| {
        if (index % 64 < 32) == (index / 64 < 32) {
            [255u8; 4]
        } else {
            [170, 170, 170, 255]
        }
    };
    let texture =
        rhi.new_texture(TextureDesc::new_2d(TextureFormat::Rgba8Srgb, 64, 64).mipmapped())?;
    frame.upload_texture(&texture, &Vec::from_iter((0..64 * 64).map(texel)))?;
    frame.generate_mips(&texture)?;
    Ok(texture)
}

/// Returns sRGB pixels, from the top left.
pub fn render(rhi: &Rhi, [width, height]: [u32; 2]) -> Result<Vec<u8>> {
    let attachment =
        |format| TextureDesc::new_2d(format, width, height).usage(TextureUsage::RENDER_TARGET);
    let picture = rhi.new_texture(attachment(TextureFormat::Rgba8Srgb))?;
    let samples = rhi.new_texture(attachment(TextureFormat::Rgba8Srgb).samples(SAMPLES))?;
    let depth = rhi.new_texture(attachment(TextureFormat::Depth32Float).samples(SAMPLES))?;
    let shadows = TextureDesc::new_2d(TextureFormat::Depth32Float, 1024, 1024);
    let shadows =
        rhi.new_texture(shadows.usage(TextureUsage::RENDER_TARGET | TextureUsage::SAMPLED))?;
    let from_sun =
        RenderTarget::new().depth_stencil(DepthStencilAttachment::new(&shadows).clear_depth(1.0));
    let from_eye = RenderTarget::new()
        .color(
            ColorAttachment::new(&samples)
                .clear(SKY)
                .resolve_to(&picture)
                .discard(),
        )
        .depth_stencil(
            DepthStencilAttachment::new(&depth)
                .clear_depth(1.0)
                .discard(),
        );

    let mut vertex_stage =
        Baker::new().source(Source::glsl(Stage::Vertex, include_str!("object.vert")));
    let mut both_stages = vertex_stage
        .clone()
        .source(Source::glsl(Stage::Fragment, include_str!("object.frag")));
    let pipeline = |shader: Shader, target: &RenderTarget| {
        let desc = GraphicsPipelineDesc::new(&shader, target).vertex_buffer(Mesh::layout());
        rhi.new_graphics_pipeline(desc.depth_test(CompareOp::Less).cull_mode(CullMode::Back))
    };
    let (cast, shade) = (
        pipeline(vertex_stage.bake()?, &from_sun)?,
        pipeline(both_stages.bake()?, &from_eye)?,
    );

    let mut frame = rhi.begin_offscreen_frame()?;
    let smooth = SamplerDesc::new(Filter::Linear)
        .mip_filter(Filter::Linear)
        .address_mode(AddressMode::Repeat);
    let comparing = SamplerDesc::new(Filter::Linear).compare(CompareOp::LessOrEqual);
    let textures = rhi.new_shader_resource_bindings([
        Binding::sampled_texture(
            "checks",
            &checks(rhi, &mut frame)?,
            &rhi.new_sampler(smooth)?,
        ),
        Binding::sampled_texture("shadows", &shadows, &rhi.new_sampler(comparing)?),
    ])?;
    let looking_from = |place| Mat4::look_at_rh(place, Vec3::new(0.0, 0.75, 0.0), Vec3::Y);
    let sun_camera =
        Mat4::orthographic_rh(-5.0, 5.0, -5.0, 5.0, 1.0, 20.0) * looking_from(10.0 * SUN);
    let camera =
        Mat4::perspective_rh(0.62, width as f32 / height as f32, 0.5, 30.0) * looking_from(EYE);
    let objects = objects(rhi)?;

    let mut pass = frame.render_pass(&from_sun)?;
    pass.set_pipeline(&cast)
        .set_uniform("camera", sun_camera.to_cols_array());
    for Object { mesh, model, .. } in &objects {
        mesh.draw(pass.set_uniform("model", model.to_cols_array()))?;
    }
    drop(pass);

    let mut pass = frame.render_pass(&from_eye)?;
    pass.set_pipeline(&shade).set_shader_resources(&textures);
    pass.set_uniform("camera", camera.to_cols_array())
        .set_uniform("eye", EYE.to_array());
    pass.set_uniform("sun_camera", sun_camera.to_cols_array())
        .set_uniform("sun", SUN.to_array());
    for Object { mesh, model, tint } in &objects {
        mesh.draw(
            pass.set_uniform("model", model.to_cols_array())
                .set_uniform("tint", tint),
        )?;
    }
    drop(pass);

    let pixels = frame.read_back_texture(&picture)?;
    frame.end()?;
    pixels.wait()
}
