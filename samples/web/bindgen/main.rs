//! `bindgen FOLDER FILE.wasm...` does what `wasm-bindgen --target web --out-dir FOLDER` does to each file.

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let folder = arguments
        .next()
        .ok_or("usage: bindgen FOLDER FILE.wasm...")?;
    for file in arguments {
        let mut bindgen = Bindgen::new();
        bindgen.input_path(file).web(true)?;
        bindgen.omit_default_module_path(false);
        bindgen.remove_name_section(true);
        bindgen.generate(&folder)?;
    }
    Ok(())
}
