//! Swapchains on canvases.

use super::awaiting::plain;
use crate::harness::*;
use rhi::web::Canvas;

cases! { pictures_are_upright the_size_follows_the_page another_canvas a_frame_may_await }

/// Adds a canvas with a style to the page.
fn new_canvas(id: &str, style: &str) -> Result<Canvas> {
    javascript(&format!(
        "document.body.insertAdjacentHTML('beforeend', '<canvas id={id} style=\"{style}\"></canvas>')"
    ));
    Canvas::select(&format!("#{id}"))
}

fn open_for(gpu: &Gpu, canvas: &Canvas) -> Result<(Gpu, SwapchainDesc)> {
    let gpu = plain(gpu, Options::new().window(canvas.clone()))?;
    let [width, height] = canvas.size();
    Ok((gpu, SwapchainDesc::new(canvas.clone(), width, height)))
}

/// `tests/web` takes a screenshot after this.
fn pictures_are_upright(gpu: &Gpu) -> Outcome {
    use AlphaMode::{Opaque, Premultiplied, Straight};
    let choices = [
        (false, Opaque, [128, 128, 128, 0]),
        (true, Opaque, [128, 128, 128, 0]),
        (false, Premultiplied, [128, 0, 0, 128]),
        (false, Straight, [255, 0, 0, 128]),
    ];
    for (position, (is_srgb, alpha, last)) in choices.into_iter().enumerate() {
        let place = format!(
            "position: absolute; top: 0; left: {}px; width: 40px; height: 40px",
            40 * position
        );
        let canvas = new_canvas(&format!("picture{position}"), &place)?;
        let (gpu, desc) = open_for(gpu, &canvas)?;
        let swapchain = gpu.new_swapchain(desc.srgb(is_srgb).alpha_mode(alpha))?;
        let mut frame = gpu.begin_frame()?;
        let Acquired::Ready(backbuffer) = frame.acquire(&swapchain)? else {
            panic!("the canvas is on the page");
        };
        let colors: [[u8; 4]; 4] = [rgba('R'), rgba('G'), rgba('B'), last];
        for (corner, color) in (0..).zip(colors) {
            let square =
                backbuffer
                    .texture()
                    .region()
                    .rect(corner % 2 * 20, corner / 2 * 20, 20, 20);
            frame.upload_texture(square, &[color; 400])?;
        }
        block_on(frame.submit()?)?;
        // A canvas goes blank with its device.
        std::mem::forget((gpu, swapchain));
    }
    Ok(())
}

fn size_of_next_image(gpu: &Gpu, swapchain: &Swapchain) -> Result<Option<[u32; 2]>> {
    let mut frame = gpu.begin_frame()?;
    let size = match frame.acquire(swapchain)? {
        Acquired::Ready(backbuffer) => {
            Some([backbuffer.texture().width(), backbuffer.texture().height()])
        }
        _ => None,
    };
    frame.submit()?;
    Ok(size)
}

fn the_size_follows_the_page(gpu: &Gpu) -> Outcome {
    let (gpu, desc) = open_for(gpu, &new_canvas("following", "display: none")?)?;
    let swapchain = gpu.new_swapchain(desc.samples(4).depth_stencil(gpu.depth_stencil_format()))?;
    javascript(
        "globalThis.realDensity = Object.getOwnPropertyDescriptor(window, 'devicePixelRatio')",
    );
    for (change, size) in [
        ("0", None),
        ("following.style = ''", Some([300, 150])),
        ("devicePixelRatio = 2", Some([600, 300])),
        ("0", Some([600, 300])),
        (
            "following.style = 'width: 31px; height: 20px; padding: 3px'",
            Some([62, 40]),
        ),
        (
            "Object.defineProperty(window, 'devicePixelRatio', realDensity), 0",
            Some([31, 20]),
        ),
        ("following.width = following.height = 5", Some([31, 20])),
        ("following.style.display = 'none'", None),
    ] {
        javascript(change);
        assert_eq!(
            size_of_next_image(&gpu, &swapchain)?,
            size,
            "after {change}"
        );
        if let Some([width, _]) = size {
            assert_eq!(javascript("following.width").as_f64(), Some(width.into()));
        }
    }
    Ok(())
}

fn another_canvas(gpu: &Gpu) -> Outcome {
    fails(
        Canvas::select("#missing"),
        ErrorKind::InvalidInput,
        &["#missing"],
    );
    fails(
        Canvas::select("body"),
        ErrorKind::InvalidInput,
        &["no canvas"],
    );
    let (named, _) = open_for(gpu, &new_canvas("own", "")?)?;
    for (position, gpu) in [gpu, &named].into_iter().enumerate() {
        let other = new_canvas(&format!("other{position}"), "width: 8px; height: 4px")?;
        let swapchain = gpu.new_swapchain(SwapchainDesc::new(other, 8, 4));
        if is_webgl() {
            fails(swapchain, ErrorKind::WrongDevice, &["Options::window"]);
        } else {
            assert_eq!(size_of_next_image(gpu, &swapchain?)?, Some([8, 4]));
        }
    }
    Ok(())
}

fn a_frame_may_await(gpu: &Gpu) -> Outcome {
    let (gpu, desc) = open_for(gpu, &new_canvas("awaiting", "width: 2px; height: 1px")?)?;
    let swapchain = gpu.new_swapchain(desc)?;
    for color in ['R', 'G'] {
        let mut frame = gpu.begin_frame()?;
        let Acquired::Ready(backbuffer) = frame.acquire(&swapchain)? else {
            panic!("the canvas is on the page");
        };
        javascript("new Promise(requestAnimationFrame)");
        let before = frame.read_back_texture::<[u8; 4]>(backbuffer.texture())?;
        frame.upload_texture(backbuffer.texture(), &[rgba(color); 2])?;
        let after = frame.read_back_texture::<[u8; 4]>(backbuffer.texture())?;
        frame.submit()?;
        assert_eq!(block_on(before)?, [[0; 4]; 2]);
        assert_eq!(block_on(after)?, [rgba(color); 2]);
    }
    Ok(())
}
