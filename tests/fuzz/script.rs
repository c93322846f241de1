//! Test scripts. Those with shaders are left out, since glslang reads that part.
#![no_main]
#![expect(dead_code, reason = "only the command's parser is called")]

#[path = "../../rhi/cli/src/test/mod.rs"]
mod test;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn chosen_backends(named: Option<rhi::Backend>) -> Vec<rhi::Backend> {
    named.into_iter().collect()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if !text.contains(" shader") {
        _ = test::script::Script::parse(text, "script".as_ref());
    }
});
