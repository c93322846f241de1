//! A host with an OpenGL context of its own, whose state is as awkward as it can be.

use super::gl_context::HostContext;
use crate::harness::{Gpu, letters, pixels};
use glow::*;
use glutin::config::Api;
use glutin::context::{ContextApi, ContextAttributesBuilder, GlProfile, Version};
use glutin::prelude::*;
use rhi::Backend;

const SWITCHES: [u32; 8] = [
    SCISSOR_TEST,
    BLEND,
    CULL_FACE,
    DEPTH_TEST,
    STENCIL_TEST,
    RASTERIZER_DISCARD,
    SAMPLE_COVERAGE,
    POLYGON_OFFSET_FILL,
];
const PIXEL_STORE: [(u32, i32); 7] = [
    (UNPACK_ROW_LENGTH, 7),
    (UNPACK_SKIP_ROWS, 2),
    (UNPACK_SKIP_PIXELS, 1),
    (UNPACK_ALIGNMENT, 8),
    (PACK_ROW_LENGTH, 9),
    (PACK_SKIP_ROWS, 3),
    (PACK_ALIGNMENT, 8),
];
const BUFFERS: [(u32, u32); 6] = [
    (ARRAY_BUFFER, ARRAY_BUFFER_BINDING),
    (ELEMENT_ARRAY_BUFFER, ELEMENT_ARRAY_BUFFER_BINDING),
    (COPY_READ_BUFFER, COPY_READ_BUFFER_BINDING),
    (COPY_WRITE_BUFFER, COPY_WRITE_BUFFER_BINDING),
    (PIXEL_PACK_BUFFER, PIXEL_PACK_BUFFER_BINDING),
    (PIXEL_UNPACK_BUFFER, PIXEL_UNPACK_BUFFER_BINDING),
];
const OTHER_STATE: [u32; 24] = [
    CURRENT_PROGRAM,
    VERTEX_ARRAY_BINDING,
    DRAW_FRAMEBUFFER_BINDING,
    READ_FRAMEBUFFER_BINDING,
    ACTIVE_TEXTURE,
    UNIFORM_BUFFER_BINDING,
    VIEWPORT,
    SCISSOR_BOX,
    DEPTH_RANGE,
    COLOR_WRITEMASK,
    DEPTH_WRITEMASK,
    DEPTH_FUNC,
    STENCIL_WRITEMASK,
    STENCIL_FUNC,
    STENCIL_REF,
    CULL_FACE_MODE,
    FRONT_FACE,
    BLEND_SRC_RGB,
    BLEND_DST_ALPHA,
    BLEND_EQUATION_RGB,
    BLEND_COLOR,
    COLOR_CLEAR_VALUE,
    POLYGON_OFFSET_UNITS,
    DITHER,
];

/// glow lacks this function.
type PolygonOffsetClamp = unsafe extern "system" fn(f32, f32, f32);

pub struct Host {
    pub gl: Context,
    native: HostContext,
    /// `None` if the driver lacks it, or the profile masks it.
    set_offset_clamp: Option<PolygonOffsetClamp>,
}

impl Host {
    pub fn new(gpu: &Gpu) -> Self {
        let (api, attributes) = match gpu.backend() {
            Backend::Gles => (
                Api::GLES3,
                ContextAttributesBuilder::new()
                    .with_context_api(ContextApi::Gles(Some(Version::new(3, 0)))),
            ),
            _ => {
                let version = Version::new(if gpu.has(rhi::Feature::Compute) { 4 } else { 3 }, 3);
                (
                    Api::OPENGL,
                    ContextAttributesBuilder::new()
                        .with_context_api(ContextApi::OpenGl(Some(version)))
                        .with_profile(GlProfile::Core),
                )
            }
        };
        let native = HostContext::new(gpu, api, attributes);
        let display = &native.display;
        // SAFETY: the context is current before its functions are loaded.
        unsafe {
            let gl = Context::from_loader_function_cstr(|name| display.get_proc_address(name));
            let clamps = gl
                .supported_extensions()
                .contains("GL_EXT_polygon_offset_clamp")
                && !gpu.profile.is_lean;
            let address = clamps.then(|| display.get_proc_address(c"glPolygonOffsetClampEXT"));
            Self {
                gl,
                native,
                set_offset_clamp: address.map(|address| {
                    std::mem::transmute::<*const std::ffi::c_void, PolygonOffsetClamp>(address)
                }),
            }
        }
    }

    /// The result has to be dropped before the host.
    pub fn adopt(&self, gpu: &Gpu) -> rhi::Result<Gpu> {
        // SAFETY: the context stays current on this thread until the host is dropped.
        unsafe {
            rhi::native::adopt_gl(
                |name| self.native.display.get_proc_address(name),
                gpu.options(),
            )
        }
        .map(|rhi| gpu.around(rhi))
    }

    /// A texture whose first row is the picture's first, and a framebuffer that has that but does not select it.
    pub fn canvas(&self, picture: &str) -> (NativeTexture, NativeFramebuffer) {
        let (gl, texels, height) = (&self.gl, pixels(picture), picture.split(' ').count() as i32);
        let (width, data) = (
            texels.len() as i32 / height,
            PixelUnpackData::Slice(Some(texels.as_flattened())),
        );
        // SAFETY: the context is current, and the data fills the texture.
        unsafe {
            let (texture, framebuffer) = (
                gl.create_texture().unwrap(),
                gl.create_framebuffer().unwrap(),
            );
            gl.bind_texture(TEXTURE_2D, Some(texture));
            gl.tex_image_2d(
                TEXTURE_2D,
                0,
                RGBA8 as i32,
                width,
                height,
                0,
                RGBA,
                UNSIGNED_BYTE,
                data,
            );
            gl.tex_parameter_i32(TEXTURE_2D, TEXTURE_SWIZZLE_R, BLUE as i32);
            gl.bind_framebuffer(FRAMEBUFFER, Some(framebuffer));
            gl.framebuffer_texture_2d(FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, Some(texture), 0);
            gl.read_buffer(NONE);
            gl.draw_buffers(&[NONE]);
            (texture, framebuffer)
        }
    }

    /// A framebuffer's rows in OpenGL's order, from the bottom. It changes the state.
    pub fn rows(&self, framebuffer: NativeFramebuffer, [width, height]: [i32; 2]) -> String {
        let mut texels = vec![[0; 4]; (width * height) as usize];
        // SAFETY: the context is current, and the rows are packed into a slice of their size.
        unsafe {
            PIXEL_STORE.iter().for_each(|&(name, value)| {
                self.gl
                    .pixel_store_i32(name, if value == 8 { 4 } else { 0 })
            });
            self.gl.bind_buffer(PIXEL_PACK_BUFFER, None);
            self.gl.bind_framebuffer(FRAMEBUFFER, Some(framebuffer));
            assert_eq!(
                [READ_BUFFER, DRAW_BUFFER0].map(|name| self.gl.get_parameter_i32(name)),
                [NONE as i32; 2]
            );
            self.gl.read_buffer(COLOR_ATTACHMENT0);
            self.gl.read_pixels(
                0,
                0,
                width,
                height,
                RGBA,
                UNSIGNED_BYTE,
                PixelPackData::Slice(Some(texels.as_flattened_mut())),
            );
        }
        letters(&texels, width as u32)
    }

    /// Sets state that would spoil any draw or transfer which did not set its own.
    pub fn turn_hostile(&self) {
        let gl = &self.gl;
        let version = if gl.version().is_embedded {
            "#version 300 es"
        } else {
            "#version 330"
        };
        // SAFETY: the context is current, and every call is valid in OpenGL 3.3 and ES 3.0.
        unsafe {
            let (program, buffer) = (gl.create_program().unwrap(), gl.create_buffer().ok());
            for (stage, body) in [
                (VERTEX_SHADER, "gl_Position = vec4(0.0);"),
                (FRAGMENT_SHADER, ""),
            ] {
                let shader = gl.create_shader(stage).unwrap();
                gl.shader_source(shader, &format!("{version}\nvoid main() {{ {body} }}"));
                gl.compile_shader(shader);
                gl.attach_shader(program, shader);
            }
            gl.link_program(program);
            gl.use_program(Some(program));
            gl.bind_vertex_array(gl.create_vertex_array().ok());
            BUFFERS
                .iter()
                .for_each(|&(target, _)| gl.bind_buffer(target, buffer));
            gl.buffer_data_size(ARRAY_BUFFER, 1024, STATIC_DRAW);
            for unit in 0..4 {
                gl.bind_buffer_range(UNIFORM_BUFFER, unit, buffer, 256, 64);
                gl.active_texture(TEXTURE0 + unit);
                gl.bind_texture(TEXTURE_2D, gl.create_texture().ok());
                gl.bind_sampler(unit, gl.create_sampler().ok());
            }
            SWITCHES.into_iter().for_each(|switch| gl.enable(switch));
            PIXEL_STORE
                .into_iter()
                .for_each(|(name, value)| gl.pixel_store_i32(name, value));
            gl.viewport(3, 2, 1, 1);
            gl.scissor(0, 0, 1, 1);
            gl.depth_range_f32(0.75, 0.25);
            gl.color_mask(false, false, true, false);
            gl.depth_mask(false);
            gl.depth_func(NEVER);
            gl.stencil_func(NEVER, 3, 5);
            gl.stencil_mask(0);
            gl.cull_face(FRONT_AND_BACK);
            gl.front_face(CW);
            gl.blend_func(ZERO, ZERO);
            const MULTIPLY: u32 = 0x9294;
            gl.blend_equation(
                if gl
                    .supported_extensions()
                    .contains("GL_KHR_blend_equation_advanced")
                {
                    MULTIPLY
                } else {
                    MIN
                },
            );
            gl.blend_color(0.25, 0.5, 0.75, 1.0);
            gl.clear_color(1.0, 0.0, 1.0, 0.5);
            gl.sample_coverage(0.0, false);
            gl.polygon_offset(3.0, 4.0);
            self.set_offset_clamp.inspect(|set| set(3.0, 4.0, 0.5));
            if !gl.version().is_embedded {
                [COLOR_LOGIC_OP, FRAMEBUFFER_SRGB, CLIP_DISTANCE0]
                    .into_iter()
                    .for_each(|switch| gl.enable(switch));
                gl.polygon_mode(FRONT_AND_BACK, POINT);
            }
        }
    }

    /// All of that state, by name. It asserts that there is no error.
    pub fn state(&self) -> Vec<(u32, [f32; 4])> {
        let gl = &self.gl;
        let desktop = [
            COLOR_LOGIC_OP,
            FRAMEBUFFER_SRGB,
            CLIP_DISTANCE0,
            POLYGON_MODE,
        ]
        .into_iter()
        .filter(|_| !gl.version().is_embedded);
        let names = SWITCHES
            .into_iter()
            .chain(PIXEL_STORE.map(|pair| pair.0))
            .chain(BUFFERS.map(|pair| pair.1))
            .chain(OTHER_STATE)
            .chain(self.set_offset_clamp.map(|_| POLYGON_OFFSET_CLAMP));
        // SAFETY: the context is current, and nothing that is asked for has more than four values.
        unsafe {
            let get = |name| {
                let mut values = [0.0; 4];
                gl.get_parameter_f32_slice(name, &mut values);
                (name, values)
            };
            let mut state: Vec<_> = names.chain(desktop).map(get).collect();
            // The loop ends on the unit that `turn_hostile` left active.
            for unit in 0..4 {
                gl.active_texture(TEXTURE0 + unit);
                state.extend([TEXTURE_BINDING_2D, SAMPLER_BINDING].map(get));
                state.extend(
                    [UNIFORM_BUFFER_BINDING, UNIFORM_BUFFER_START]
                        .map(|name| (name, [gl.get_parameter_indexed_i32(name, unit) as f32; 4])),
                );
            }
            assert_eq!(gl.get_error(), NO_ERROR);
            assert!(self.native.context.is_current());
            state
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.native.context.make_not_current_in_place().unwrap();
    }
}
