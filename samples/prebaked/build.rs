//! Bakes the shader into a Rust module, and has Cargo do so again when it or an include changes.

use rhi::bake::{Baker, Source, rust_module};
use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    let mut baker = Baker::new().source(Source::file("cube.comp"));
    let module = baker.bake().and_then(|shader| rust_module(&shader));
    for file in baker.dependencies() {
        println!("cargo::rerun-if-changed={}", file.display());
    }
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets this"));
    match module {
        Ok(module) => std::fs::write(folder.join("cube.rs"), module)?,
        Err(error) => {
            for line in error.to_string().lines() {
                println!("cargo::error={line}");
            }
        }
    }
    Ok(())
}
