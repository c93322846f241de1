//! Packages, as they are and with a true length and checksum.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = rhi::Shader::from_bytes(bytes);
    let Some((header, body)) = bytes.split_at_checked(20) else {
        return;
    };
    let mended = [
        &header[..12],
        &(body.len() as u32).to_le_bytes(),
        &crc32fast::hash(body).to_le_bytes(),
        body,
    ];
    _ = rhi::Shader::from_bytes(&mended.concat()).map(|shader| shader.warnings());
});
