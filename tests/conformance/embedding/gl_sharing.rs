//! A device of rhi's own that shares its objects with the host's context.

use super::gl_context::HostContext;
use crate::harness::*;
use glow::HasContext;
use glutin::config::Api;
use glutin::context::{AsRawContext, ContextApi, ContextAttributesBuilder, RawContext, Version};
use glutin::prelude::{GlDisplay, PossiblyCurrentGlContext};
use rhi::native::{NativeSemaphore, NativeTexture, Origin, open_gl_sharing};

cases! { another_thread_draws_into_the_hosts_texture }

fn another_thread_draws_into_the_hosts_texture(gpu: &Gpu) -> Outcome {
    let attributes = ContextAttributesBuilder::new();
    let host = match gpu.backend() {
        Backend::Gles => HostContext::new(
            gpu,
            Api::GLES3,
            attributes.with_context_api(ContextApi::Gles(Some(Version::new(3, 0)))),
        ),
        _ => HostContext::new(gpu, Api::OPENGL, attributes),
    };
    #[cfg(not(windows))]
    let RawContext::Egl(address) = host.context.raw_context();
    #[cfg(windows)]
    let (RawContext::Egl(address) | RawContext::Wgl(address)) = host.context.raw_context();
    host.context.make_not_current_in_place().unwrap();
    // SAFETY: the context is alive, and current nowhere.
    let guest = gpu.around(unsafe { open_gl_sharing(address as u64, gpu.options()) }?);
    host.make_current();

    // SAFETY: the host's context is current, and the data has the size of the texture.
    let (gl, name, fence) = unsafe {
        let gl =
            glow::Context::from_loader_function_cstr(|name| host.display.get_proc_address(name));
        let name = gl.create_texture().unwrap();
        gl.bind_texture(glow::TEXTURE_2D, Some(name));
        gl.tex_storage_2d(glow::TEXTURE_2D, 1, glow::RGBA8, 4, 2);
        let blue = pixels("BBBB BBBB");
        gl.tex_sub_image_2d(
            glow::TEXTURE_2D,
            0,
            0,
            0,
            4,
            2,
            glow::RGBA,
            glow::UNSIGNED_BYTE,
            glow::PixelUnpackData::Slice(Some(blue.as_flattened())),
        );
        let fence = gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0).unwrap();
        gl.flush();
        (gl, name, NativeSemaphore::gl_sync(fence.0 as u64))
    };
    let draw = || {
        guest.frame(|frame| {
            let desc = TextureDesc::new_2d(RGBA8, 4, 2).usage(TextureUsage::RENDER_TARGET);
            // SAFETY: the texture and the fence are as they are said to be, and outlive the frame.
            let texture = unsafe {
                fails(
                    frame.signal_semaphore(fence),
                    ErrorKind::InvalidInput,
                    &["GLsync"],
                );
                frame.wait_for_semaphore(fence)?;
                guest.wrap_texture(desc, NativeTexture::gl(name.0.get(), Origin::TopLeft))?
            };
            super::vulkan::paint_top_left(&guest, frame, &texture)
        })
    };
    std::thread::scope(|scope| scope.spawn(draw).join().unwrap())?;

    let mut seen = [[0; 4]; 8];
    // SAFETY: the host's context is current, and `seen` has the size of the texture.
    unsafe {
        gl.bind_framebuffer(glow::FRAMEBUFFER, gl.create_framebuffer().ok());
        gl.framebuffer_texture_2d(
            glow::FRAMEBUFFER,
            glow::COLOR_ATTACHMENT0,
            glow::TEXTURE_2D,
            Some(name),
            0,
        );
        gl.read_pixels(
            0,
            0,
            4,
            2,
            glow::RGBA,
            glow::UNSIGNED_BYTE,
            glow::PixelPackData::Slice(Some(seen.as_flattened_mut())),
        );
    }
    assert_eq!(letters(&seen, 4), "GGGB BBBB");
    host.context.make_not_current_in_place().unwrap();
    Ok(())
}
