//! Bakes each shader into a Rust module.

use rhi::bake::{Baker, Source, rust_module};
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let shadow = || baker("viewer/shaders", &["shadow.vert", "shadow.frag"]);
    let covering = |fragment| baker("viewer/shaders", &["cover.vert", fragment]);
    let shaders = [
        (
            "triangle",
            baker("triangle", &["triangle.vert", "triangle.frag"]),
        ),
        ("ink", baker("filter", &["ink.comp"])),
        ("motion", baker("particles", &["move.comp"])),
        ("spark", baker("particles", &["spark.vert", "spark.frag"])),
        (
            "surface",
            baker("viewer/shaders", &["surface.vert", "surface.frag"]),
        ),
        ("shadow", shadow()),
        ("layered_shadow", shadow().define("LAYERED", 1)),
        ("sky", covering("sky.frag")),
        ("prefilter", covering("prefilter.frag")),
        ("spread", covering("spread.frag")),
        ("tone_map", covering("tone_map.frag")),
    ];
    let mut text = String::new();
    for (name, mut baker) in shaders {
        let shader = baker.bake();
        for file in baker.dependencies() {
            println!("cargo::rerun-if-changed={}", file.display());
        }
        let module = rust_module(&shader.map_err(|error| error.to_string())?)?;
        text += &format!("/// The `{name}` shader.\npub mod {name} {{\n{module}}}\n");
    }
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(folder.join("shaders.rs"), text)?)
}

fn baker(folder: &str, files: &[&str]) -> Baker {
    let mut baker = Baker::new();
    for file in files {
        baker = baker.source(Source::file(Path::new("..").join(folder).join(file)));
    }
    baker
}
