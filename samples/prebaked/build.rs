//! Bakes the shader, and has Cargo do so again when it or an include changes.

use rhi::bake::{Baker, Source};

fn main() {
    let mut baker = Baker::new().source(Source::file("cube.comp"));
    let baked = baker.bake();
    baker
        .dependencies()
        .iter()
        .for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
    let output = std::path::Path::new(&std::env::var_os("OUT_DIR").expect("Cargo sets this"))
        .join("cube.rhi");
    if let Err(error) = baked.and_then(|shader| shader.save(output)) {
        error
            .to_string()
            .lines()
            .for_each(|line| println!("cargo::error={line}"));
    }
}
