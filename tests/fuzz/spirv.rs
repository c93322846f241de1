//! SPIR-V, through all that rhi itself does to it before SPIRV-Cross.
#![no_main]

use rhi_shader::spirv::{ClipSpace, Module};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for mut module in Module::from_bytes(bytes)
        .and_then(|module| module.split_entry_points())
        .unwrap_or_default()
    {
        module.convert_clip_space(ClipSpace::OpenGl);
        module.reverse_tessellation();
        module.discard_by_killing();
        module.repeat_chains_where_used();
        _ = rhi_shader::Entry::new(module.words(), Vec::new());
    }
});
