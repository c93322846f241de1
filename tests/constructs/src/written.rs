//! Inspects the text of the targets that cannot run here.

use crate::report::Verdict;
use rhi::Shader;
use rhi_shader::{Target, entries};

pub fn check(shader: &Shader, target: Target) -> Verdict {
    for entry in entries(shader) {
        if let Some(reason) = entry.warning_for(target) {
            return Verdict::Refused(reason.into());
        }
    }
    Verdict::Right
}
