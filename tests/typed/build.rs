//! Makes a module for each shader.

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    for file in ["layouts.comp", "names.comp", "paired.comp", "kernels.wgsl"] {
        println!("cargo::rerun-if-changed={file}");
        let module = rhi::bake::rust_module(&rhi::bake::file(file)?)?;
        std::fs::write(folder.join(file).with_extension("rs"), module)?;
    }
    Ok(())
}
