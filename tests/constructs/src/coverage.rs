//! Checks that each row of the translator's table has a cell.

use rhi::Shader;
use rhi_shader::{Target, entries};
use rhi_translate::Trial;
use rhi_translate::table::{Construct, rows};
use std::collections::HashSet;

/// The constructs that cells have put through each of the two translators.
#[derive(Default)]
pub struct Coverage {
    spirv_cross: HashSet<Construct>,
    naga: HashSet<Construct>,
}

impl Coverage {
    pub fn add(&mut self, shader: &Shader) {
        for entry in entries(shader) {
            let Ok(trial) = Trial::new(entry) else {
                continue;
            };
            self.spirv_cross.extend(trial.constructs(Target::Gl));
            // Between them, these two have every row of wgpu's.
            self.naga.extend(trial.constructs(Target::WgpuVulkan));
            self.naga.extend(trial.constructs(Target::Direct3d12));
        }
    }

    /// Describes each row that no cell has put through one of its translators.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for row in rows() {
            let construct = row.construct;
            let is_for = |targets: &[Target]| targets.iter().any(|it| row.targets.contains(it));
            if is_for(&Target::OPENGL) && !self.spirv_cross.contains(&construct) {
                gaps.push(format!("{construct:?} for OpenGL"));
            }
            if is_for(&Target::WGPU) && !self.naga.contains(&construct) {
                gaps.push(format!("{construct:?} for wgpu"));
            }
        }
        gaps
    }
}
