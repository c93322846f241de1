//! `.qsb` files, as they are and as the contents of a sound zlib stream.
#![no_main]

#[path = "../../shaders/baker/src/qsb.rs"]
mod qsb;

use std::io::Write;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = flate2::write::ZlibEncoder::new(
        (bytes.len() as u32).to_be_bytes().to_vec(),
        flate2::Compression::none(),
    );
    file.write_all(bytes).unwrap();
    _ = (qsb::extract(bytes), qsb::extract(&file.finish().unwrap()));
});
