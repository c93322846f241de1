//! Writes the HLSL of cells to files, for a check by hand with Microsoft's FXC.

use crate::cell::Cell;
use rhi_shader::{Stage, Target, entries};
use rhi_translate::Trial;
use std::error::Error;
use std::path::Path;

/// Writes each entry point to `CELL.ENTRY_POINT.PROFILE.hlsl` in `folder`, and prints how many there were.
pub fn write_all(cells: &[Cell], folder: &Path) -> Result<(), Box<dyn Error>> {
    std::fs::create_dir_all(folder)?;
    let mut written = 0;
    let mut refused = 0;
    let mut too_new = 0;
    for cell in cells {
        let shader = cell
            .bake()
            .map_err(|error| format!("{}: {error}", cell.name))?;
        for entry in entries(&shader) {
            if entry.warning_for(Target::Direct3d12).is_some() {
                refused += 1;
                continue;
            }
            let stage = entry.reflection.stage;
            let source = Trial::new(entry)?.fxc_source();
            let Some(source) = source.map_err(|refusal| refusal.reason(stage))? else {
                too_new += 1;
                continue;
            };
            let profile = match stage {
                Stage::Vertex => "vs_5_1",
                Stage::Fragment => "ps_5_1",
                _ => "cs_5_1",
            };
            let name = format!("{}.{}.{profile}.hlsl", file_stem(cell), source.entry_point);
            std::fs::write(folder.join(name), source.text)?;
            written += 1;
        }
    }
    println!(
        "{written} entry points written, {refused} refused, {too_new} need features that FXC lacks"
    );
    Ok(())
}

/// Spells the name of a cell in characters that any file system takes, keeping different names apart.
fn file_stem(cell: &Cell) -> String {
    let mut stem = String::new();
    for character in cell.name.chars() {
        match character {
            '/' => stem.push('-'),
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => stem.push(character),
            _ => stem += &format!("%{:02x}", u32::from(character)),
        }
    }
    stem
}
