//! A Qt-style render hardware interface: one result on Vulkan, OpenGL, OpenGL ES and wgpu, with no barriers to write.
//!
//! | To | Start at |
//! | --- | --- |
//! | get a device | [`open`], [`open_async`], [`Options`] |
//! | make buffers, textures, binding sets, pipelines and swapchains | [`Rhi`] |
//! | get a shader | [`Shader::load`], or the `bake` module |
//! | record work | [`Rhi::begin_frame`], then [`Recorder`] |
//! | get results | [`Frame::read_back_buffer`], [`Readback`] |
//! | work inside an app that owns the GPU | [`native`] |
//!
//! Results are as if everything ran one by one in the order recorded. Clip space has Y up and depth from 0 to 1, and
//! pixels count from the top left. What a device lacks is a [`Feature`] to ask about, and an [`Error`] if it is used.
//!
//! # A frame from start to finish
//!
//! This frame computes the corners of a triangle, draws the triangle, and reads the picture back.
//!
//! ```
//! # #[cfg(all(feature = "bake", feature = "vulkan"))] {
//! use rhi::*;
//!
//! // 1. Open the best device that this machine has.
//! let rhi = rhi::open()?;
//!
//! // 2. Bake the shaders, which a program can also do ahead of time, and compile them into pipelines.
//! let compute = bake::glsl(Stage::Compute, "
//!     buffer Corners { vec2 corners[]; };
//!     void main() {
//!         float angle = radians(120.0 * gl_WorkGroupID.x);
//!         corners[gl_WorkGroupID.x] = vec2(-sin(angle), cos(angle));
//!     }")?;
//! let vertex = bake::glsl(Stage::Vertex, "in vec2 corner; void main() { gl_Position = vec4(corner, 0, 1); }")?;
//! let fragment = bake::glsl(Stage::Fragment, "out vec4 color; void main() { color = vec4(1, 0, 0, 1); }")?;
//! let place_corners = rhi.new_compute_pipeline(&compute)?;
//! let paint_red = rhi.new_graphics_pipeline(
//!     GraphicsPipelineDesc::new(&vertex, TextureFormat::Rgba8Unorm)
//!         .shader(&fragment)
//!         .vertex_buffer(VertexLayout::per_vertex(8).attribute(0, VertexFormat::Float32x2, 0)),
//! )?;
//!
//! // 3. Make the resources, each with the ways in which it will be bound.
//! let corners = rhi.new_buffer(BufferUsage::STORAGE | BufferUsage::VERTEX, 3 * 8)?;
//! let desc = TextureDesc::new_2d(TextureFormat::Rgba8Unorm, 64, 64).usage(TextureUsage::RENDER_TARGET);
//! let picture = rhi.new_texture(desc)?;
//!
//! // 4. Bind the buffer by the shader's name for it, and attach the texture to a render target.
//! let bindings = rhi.new_shader_resource_bindings([Binding::buffer("Corners", &corners)])?;
//! let target = RenderTarget::new().color(ColorAttachment::new(&picture).clear([0.0, 0.0, 1.0, 1.0]));
//!
//! // 5. Begin a frame, and record a compute pass that writes the corners.
//! let mut frame = rhi.begin_frame()?;
//! frame.compute_pass().set_pipeline(&place_corners).set_shader_resources(&bindings).dispatch(3, 1, 1)?;
//!
//! // 6. Record a render pass that draws them; rhi places the barrier between the two passes.
//! frame.render_pass(&target)?.set_pipeline(&paint_red).set_vertex_buffer(0, &corners).draw(0..3, 0..1)?;
//!
//! // 7. Record a readback of the picture as it is at this point.
//! let readback = frame.read_back_texture::<[u8; 4]>(&picture)?;
//!
//! // 8. End the frame, which submits it and waits, and find a red triangle on blue.
//! frame.end()?;
//! let pixels = readback.wait()?;
//! assert_eq!(pixels[32 * 64 + 32], [255, 0, 0, 255]);
//! assert_eq!(pixels[0], [0, 0, 255, 255]);
//! # }
//! # Ok::<(), rhi::Error>(())
//! ```
//!
//! To draw to a window instead, take the target from a [`Swapchain`], and finish with [`Frame::submit`], which does not
//! wait for the frame.
//!
//! # Errors
//!
//! A call that fails changes nothing, and its [`Error`] has an [`ErrorKind`] to match on. Besides mistakes in its
//! arguments, any call that needs the device may report exhausted memory, a lost device, or one that was shut down.
//! A handle of another device gives `WrongDevice`. Each call lists its own main errors by their kinds.
//!
//! # Stability
//!
//! A program that works with one release works with every later one. A later release may still:
//!
//! - add names, which can clash under `use rhi::*`, and add variants anywhere in an enum;
//! - accept a call that fails today, or give its error a more exact kind;
//! - change messages, `Debug` output, hidden items, and the values in [`Statistics`] and [`Limits`];
//! - choose another device in [`open`], submit a frame's uploads in other pieces, and need a newer Rust.
//!
//! # Cargo features
//!
//! `vulkan`, `gl` and `bake` are on by default; `wgpu` and `wgsl` are not. Apple systems and browsers always get a backend, but only
//! `wgpu` promises that it is [`Backend::Wgpu`].
//!
//! The manual is in the repository's `docs` folder.

#[cfg(target_family = "wasm")]
mod browser;
mod open;

pub use open::{adapters, adapters_async, open, open_async, open_with};
pub use rhi_core::public::*;

/// Shader reflection: the inputs, outputs, resources and constants that a shader declares.
pub mod reflect {
    pub use rhi_core::shader::{
        Block, Constant, DataType, Member, Numeric, Reflection, Resource, ResourceKind, SampleType,
        ScalarType, TextureType, Varying,
    };
}

pub mod native;

/// Types that exist only in a browser, such as the canvas to draw to.
#[cfg(target_family = "wasm")]
pub mod web {
    pub use rhi_wgpu::Canvas;
}

/// Turns GLSL, WGSL, SPIR-V and Qt's `.qsb` files into [`Shader`]s. Needs the `bake` cargo feature, and is absent in a
/// browser.
#[cfg(all(feature = "bake", not(target_family = "wasm")))]
pub mod bake {
    pub use rhi_baker::*;
}

/// The crate whose `Pod` trait marks the data that buffers hold.
pub use bytemuck;
/// The crate whose traits describe windows.
pub use raw_window_handle;
