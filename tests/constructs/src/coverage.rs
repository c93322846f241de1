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
            self.naga.extend(trial.constructs(Target::WgpuVulkan));
        }
    }

    /// Describes each row that no cell has put through one of its translators.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for row in rows() {
            for (target, seen) in [
                (Target::Gl, &self.spirv_cross),
                (Target::WgpuVulkan, &self.naga),
            ] {
                if row.targets.contains(&target) && !seen.contains(&row.construct) {
                    gaps.push(format!("{:?} on {target}", row.construct));
                }
            }
        }
        gaps
    }
}
