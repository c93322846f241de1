//! Takes the SPIR-V out of Qt's `.qsb` files.
//!
//! A file is a big-endian length and zlib data. The reflection block in that data has no length and changes shape
//! between Qt versions, so the SPIR-V is found by its magic number and confirmed by the key before it.

use rhi_shader::spirv::Module;
use rhi_shader::{MAX_FILE_SIZE, Result, check_size, ensure, error};
use std::io::Read;

/// Source kind, version, flags, variant and code length, each a big-endian integer.
const KEY_BYTES: usize = 20;

pub(crate) fn extract(file: &[u8]) -> Result<Module> {
    let (length, compressed) = file
        .split_first_chunk()
        .ok_or_else(|| error!(Shader, "the .qsb file is truncated"))?;
    let mut data = Vec::new();
    flate2::read::ZlibDecoder::new(compressed)
        .take(MAX_FILE_SIZE as u64 + 1)
        .read_to_end(&mut data)
        .map_err(|cause| error!(Shader, "the .qsb file is truncated or damaged: {cause}"))?;
    check_size(data.len(), "the inflated .qsb file")?;
    let (stated, found) = (u32::from_be_bytes(*length), data.len());
    ensure!(
        stated as usize == found,
        Shader,
        "the .qsb file is damaged: it states {stated} bytes and holds {found}"
    );

    let standard_spirv = |start: usize| {
        let (key, code) = data[start..].split_at(KEY_BYTES);
        code.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_le_bytes())
            .then_some(())?;
        let [kind, _, _, variant, length] =
            std::array::from_fn(|i| u32::from_be_bytes(key.as_chunks().0[i]));
        code.get(..length as usize)
            .filter(|_| kind == 0 && variant == 0)
    };
    let code = (0..found.saturating_sub(KEY_BYTES)).find_map(standard_spirv);
    Module::from_bytes(code.ok_or_else(|| {
        error!(
            Shader,
            "the .qsb file holds no SPIR-V; bake it again with qsb"
        )
    })?)
}
