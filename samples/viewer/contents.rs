//! Reads the buffers and images that a glTF file holds or refers to. Unlike the `gltf` crate's own
//! import, an error names the file that it is about.

use gltf::{Document, buffer, image};
use rhi_samples::Outcome;
use std::path::Path;

pub fn read_buffers(
    document: &Document,
    folder: Option<&Path>,
    mut blob: Option<Vec<u8>>,
) -> Outcome<Vec<buffer::Data>> {
    let mut buffers = Vec::new();
    for buffer in document.buffers() {
        let name = match buffer.source() {
            buffer::Source::Uri(uri) if is_file(uri) => format!("{uri:?}"),
            _ => buffer.index().to_string(),
        };
        let data = buffer::Data::from_source_and_blob(buffer.source(), folder, &mut blob)
            .map_err(|error| format!("its buffer {name} cannot be read: {error}"))?;
        let length = buffer.length();
        if data.len() < length {
            return Err(format!("its buffer {name} has fewer than {length} bytes").into());
        }
        buffers.push(data);
    }
    Ok(buffers)
}

pub fn read_images(
    document: &Document,
    folder: Option<&Path>,
    buffers: &[buffer::Data],
) -> Outcome<Vec<image::Data>> {
    let mut images = Vec::new();
    for image in document.images() {
        let name = match image.source() {
            image::Source::Uri { uri, .. } if is_file(uri) => format!("{uri:?}"),
            _ => image.index().to_string(),
        };
        let data = image::Data::from_source(image.source(), folder, buffers)
            .map_err(|error| format!("its image {name} cannot be read: {error}"))?;
        images.push(data);
    }
    Ok(images)
}

/// Any other URI is the data itself, which is too long for a message.
fn is_file(uri: &str) -> bool {
    !uri.starts_with("data:")
}
