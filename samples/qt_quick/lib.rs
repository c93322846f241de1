//! The C functions through which `main.cpp` runs the effect. An error ends the app with its message.

mod effect;

use effect::Bars;
use rhi::native::HostedFrame;
use rhi::native::{NativeCommands, NativeDevice, NativeTexture, Origin, adopt_gl};
use rhi::*;
use std::ffi::{c_char, c_void};

const FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;
const LAYOUT_UNDEFINED: i32 = 0;
const LAYOUT_SHADER_READ_ONLY: i32 = 5;

/// What Qt needs in order to work on rhi's Vulkan device.
#[repr(C)]
pub struct VulkanHandles {
    instance: u64,
    physical_device: u64,
    device: u64,
    queue_family: u32,
}

/// All that lasts as long as Qt's scene graph.
pub struct Effect {
    /// The frame in Qt's command buffer, until Qt has submitted that.
    hosted: Option<HostedFrame>,
    /// The same bars, for Qt's own render pass on Vulkan.
    overlay: Option<DrawList>,
    pipeline: GraphicsPipeline,
    bars: Bars,
    rhi: Rhi,
}

fn or_exit<T>(outcome: Result<T>) -> T {
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        std::process::exit(1)
    })
}

fn options() -> Options {
    let validates = std::env::var_os("QT_QUICK_VALIDATE").is_some();
    Options::new()
        .native_validation(validates)
        .on_validation_message(|message| eprintln!("validation: {message}"))
}

/// Opens a Vulkan device, and gives its handles.
#[unsafe(no_mangle)]
pub extern "C" fn device_open_vulkan(handles: &mut VulkanHandles) -> Box<Rhi> {
    let rhi = or_exit(open_with(options().backend(Backend::Vulkan)));
    if let NativeDevice::Vulkan(own) = or_exit(rhi.native()) {
        *handles = VulkanHandles {
            instance: own.instance,
            physical_device: own.physical_device,
            device: own.device,
            queue_family: own.queue_family,
        };
    }
    Box::new(rhi)
}

/// Adopts Qt's OpenGL context.
///
/// # Safety
/// That context is current during this call, and during every other with the result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn device_adopt_gl(
    loader: extern "C" fn(*const c_char) -> *const c_void,
) -> Box<Rhi> {
    // SAFETY: the caller's promise.
    Box::new(or_exit(unsafe {
        adopt_gl(|name| loader(name.as_ptr()), options())
    }))
}

/// Closes a device, or lets go of Qt's.
#[unsafe(no_mangle)]
pub extern "C" fn device_free(rhi: Box<Rhi>) {
    rhi.shutdown();
}

/// Makes the effect.
///
/// # Safety
/// `render_pass` is 0, or the `VkRenderPass` of a window that is not multisampled. It lives during this call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn effect_new(rhi: &Rhi, render_pass: u64) -> Box<Effect> {
    let bars = or_exit(Bars::new(rhi));
    let overlay = (render_pass != 0).then(|| {
        let layout =
            TargetLayout::from(TextureFormat::Bgra8Unorm).depth_stencil(rhi.depth_stencil_format());
        // SAFETY: such a window has one colour attachment, and one of depth and stencil. The pipeline is compiled, and
        // its draws are recorded, before this call returns.
        let layout = unsafe { layout.vulkan_render_pass(render_pass, 0) };
        let pipeline = or_exit(Bars::pipeline(rhi, layout.clone()));
        or_exit(rhi.new_draw_list(layout, |pass| bars.draw(pass, &pipeline)))
    });
    Box::new(Effect {
        hosted: None,
        overlay,
        pipeline: or_exit(Bars::pipeline(rhi, FORMAT.into())),
        bars,
        rhi: rhi.clone(),
    })
}

/// Draws the bars into Qt's texture: on Vulkan by way of Qt's command buffer, and on OpenGL at once.
///
/// # Safety
/// The texture is an RGBA8 target of this size. `commands` is 0 on OpenGL, and on Vulkan is recording outside a pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn effect_render(
    effect: &mut Effect,
    texture: u64,
    width: u32,
    height: u32,
    seconds: f32,
    commands: u64,
) {
    let native = match commands {
        0 => NativeTexture::gl(texture as u32, Origin::TopLeft),
        _ => NativeTexture::vulkan(texture, LAYOUT_UNDEFINED, LAYOUT_SHADER_READ_ONLY),
    };
    let desc = TextureDesc::new_2d(FORMAT, width, height).usage(TextureUsage::RENDER_TARGET);
    // SAFETY: the caller's promise, and Qt keeps a texture until the frames that use it are complete.
    let texture = or_exit(unsafe { effect.rhi.wrap_texture(desc, native) });
    let target = RenderTarget::new().color(ColorAttachment::new(&texture).clear([0.0; 4]));

    let mut frame = or_exit(effect.rhi.begin_frame());
    or_exit(effect.bars.compute(&mut frame, seconds));
    or_exit(
        effect
            .bars
            .draw(&mut or_exit(frame.render_pass(&target)), &effect.pipeline),
    );
    if let Some(overlay) = &effect.overlay {
        // SAFETY: the caller's promise.
        effect.hosted = Some(or_exit(unsafe {
            frame.record_into(NativeCommands::vulkan(commands), &[overlay])
        }));
    } else {
        or_exit(frame.submit());
    }
}

/// Draws the bars again, into the top left corner of the window.
///
/// # Safety
/// `commands` is recording inside the window's render pass, which is at least this large.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn effect_draw_overlay(
    effect: &mut Effect,
    commands: u64,
    width: u32,
    height: u32,
) {
    if let (Some(hosted), Some(overlay)) = (&mut effect.hosted, &effect.overlay) {
        // SAFETY: the caller's promise.
        or_exit(unsafe {
            hosted.draw(
                NativeCommands::vulkan(commands),
                overlay,
                Rect::new(0, 0, width, height),
            )
        });
    }
}

/// Says that Qt has submitted its frame.
///
/// # Safety
/// That is so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn effect_submitted(effect: &mut Effect) {
    if let Some(hosted) = effect.hosted.take() {
        // SAFETY: the caller's promise.
        or_exit(unsafe { hosted.submitted() });
    }
}

/// Frees the effect, once its frames are complete.
#[unsafe(no_mangle)]
pub extern "C" fn effect_free(effect: Box<Effect>) {
    let rhi = effect.rhi.clone();
    drop(effect);
    or_exit(rhi.wait_idle());
}
