//! Tries each target on an entry point, and says which cannot take it.

use crate::glsl;
use rhi_shader::spirv::Lines;
use rhi_shader::{Entry, Target, Warning};
use rhi_translate::{Refusal, Trial};

/// Gives a warning for each target that refuses the entry point's translation. An entry point that has no GLSL at all
/// already holds the reason.
pub(crate) fn find(entry: &Entry, lines: &Lines) -> Vec<Warning> {
    // The default of a constant may be one that no pipeline could use, such as a length of 0.
    let Ok(trial) = Trial::new(entry) else {
        return Vec::new();
    };
    let mut warnings = Vec::new();
    let mut warn = |target, refusal: Refusal| {
        let reason = placed_reason(&refusal, entry, lines);
        warnings.push(Warning { target, reason });
    };
    for target in Target::OPENGL {
        if let Ok(text) = trial.glsl(target.newest_dialect())
            // glslang does not know this extension, which the features for distances stand for on ES.
            && !text.contains("GL_EXT_clip_cull_distance")
            && let Err(log) = glsl::check_for_opengl(entry.reflection.stage, &for_glslang(&text))
        {
            warn(target, Refusal::unforeseen("glslang", log));
        }
    }
    for target in Target::WGPU {
        if let Err(refusal) = trial.native_text(target) {
            warn(target, refusal);
        }
    }
    warnings
}

/// Gives the reason for a refusal, after its file and line if those are known.
pub(crate) fn placed_reason(refusal: &Refusal, entry: &Entry, lines: &Lines) -> String {
    let reason = refusal.reason(entry.reflection.stage);
    let place_of_id = refusal.id().and_then(|id| lines.place_of(id));
    match place_of_id.or_else(|| refusal.place_in_wgsl(entry)) {
        Some(place) => format!("{place}: {reason}"),
        None => reason,
    }
}

/// Drivers for ES have an extension for the level of detail that glslang lacks. A `vec2` stands in for each call.
fn for_glslang(text: &str) -> String {
    let extension = "#extension GL_EXT_texture_query_lod : require";
    if !text.contains(extension) {
        return text.into();
    }
    let function = "textureQueryLOD(";
    let mut checked = String::new();
    let mut pieces = text.split(function);
    checked += &pieces.next().unwrap_or_default().replace(extension, "");
    for call in pieces {
        // The call keeps its coordinate, and loses its sampler.
        let (_, coordinate) = call.split_once(", ").unwrap_or_default();
        checked += "vec2(";
        checked += coordinate;
    }
    checked
}
