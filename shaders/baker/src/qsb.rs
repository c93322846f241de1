//! Takes the SPIR-V out of Qt's `.qsb` files.
//!
//! A file is a big-endian length and zlib data. The reflection block in that data has no length and changes shape
//! between Qt versions, so the SPIR-V is found by its magic number and confirmed by the key before it.

use rhi_shader::spirv::Module;
use rhi_shader::{MAX_FILE_SIZE, Result, bail, check_size, ensure, error};
use rspirv::spirv::MAGIC_NUMBER;
use std::io::Read;

/// Returns the module that a `.qsb` file holds.
pub(crate) fn extract(file: &[u8]) -> Result<Module> {
    let data = inflate(file)?;
    let Some(code) = (0..data.len()).find_map(|start| standard_spirv(&data[start..])) else {
        bail!(
            Shader,
            "the .qsb file holds no SPIR-V; bake it again with qsb"
        );
    };
    Module::from_bytes(code)
}

fn inflate(file: &[u8]) -> Result<Vec<u8>> {
    let Some((length, compressed)) = file.split_first_chunk() else {
        bail!(Shader, "the .qsb file is truncated");
    };
    let mut data = Vec::new();
    flate2::read::ZlibDecoder::new(compressed)
        .take(MAX_FILE_SIZE as u64 + 1)
        .read_to_end(&mut data)
        .map_err(|cause| error!(Shader, "the .qsb file is truncated or damaged: {cause}"))?;
    check_size(data.len(), "the inflated .qsb file")?;

    let stated = u32::from_be_bytes(*length);
    let found = data.len();
    ensure!(
        stated as usize == found,
        Shader,
        "the .qsb file is damaged: it states {stated} bytes and holds {found}"
    );
    Ok(data)
}

/// The code, if `data` starts with the key and the SPIR-V of the standard variant of a shader.
fn standard_spirv(data: &[u8]) -> Option<&[u8]> {
    let (key, code) = data.split_first_chunk()?;
    if !code.starts_with(&MAGIC_NUMBER.to_le_bytes()) {
        return None;
    }
    let key = Key::read(key);
    if key.source_kind != Key::SPIRV_KIND || key.variant != Key::STANDARD_VARIANT {
        return None;
    }
    code.get(..key.code_length as usize)
}

/// What stands before each form of the shader: its source kind, version, flags, variant and code length, each a
/// big-endian integer.
struct Key {
    source_kind: u32,
    variant: u32,
    code_length: u32,
}

impl Key {
    const SIZE: usize = 20;
    const SPIRV_KIND: u32 = 0;
    const STANDARD_VARIANT: u32 = 0;

    fn read(bytes: &[u8; Self::SIZE]) -> Self {
        let (words, _) = bytes.as_chunks();
        Self {
            source_kind: u32::from_be_bytes(words[0]),
            variant: u32::from_be_bytes(words[3]),
            code_length: u32::from_be_bytes(words[4]),
        }
    }
}
