//! Mends what SPIRV-Cross writes for the built-in variables and the outputs of single stages.

use super::text::{constant_index, rewrite_lines};
use rhi_shader::{Dialect, Stage};

pub(super) fn mend(dialect: Dialect, stage: Stage, mut text: String) -> String {
    if stage == Stage::TessellationControl {
        text = undeclare_output_vertices(text);
    }
    if !dialect.es {
        return text;
    }
    match stage {
        Stage::TessellationControl | Stage::TessellationEvaluation => {
            enable_point_size(text, "tessellation")
        }
        Stage::Geometry => enable_point_size(text, "geometry"),
        Stage::Fragment => drop_second_source(&drop_depth_promises(&text)),
        _ => text,
    }
}

/// Whether a geometry or tessellation stage makes points.
pub(super) fn makes_points(text: &str) -> bool {
    let mut modes = text.lines().filter(|line| line.starts_with("layout("));
    modes.any(|line| line.ends_with("points) out;") || line.contains("point_mode"))
}

/// For clip distances SPIRV-Cross declares `gl_out` again, which then differs from the next stage's `gl_in`. Only a
/// shader that indexes the distances by a variable needs that.
fn undeclare_output_vertices(text: String) -> String {
    let Some((before, rest)) = text.split_once("out gl_PerVertex\n") else {
        return text;
    };
    let Some((_, after)) = rest
        .split_once("} gl_out[")
        .and_then(|(_, end)| end.split_once('\n'))
    else {
        return text;
    };
    let is_constant_index = |rest: &str| rest.strip_prefix('[').and_then(constant_index).is_some();
    if after.split("Distance").skip(1).all(is_constant_index) {
        return format!("{before}{after}");
    }
    text
}

/// On ES, only an extension gives these stages a point size. A driver may know it by either name.
fn enable_point_size(text: String, stage_name: &str) -> String {
    if !text.contains("gl_PointSize") {
        return text;
    }
    let [ext, oes] = ["EXT", "OES"].map(|vendor| format!("GL_{vendor}_{stage_name}_point_size"));
    let directives = format!(
        "\n#ifdef {oes}\n#extension {oes} : require\n#else\n#extension {ext} : require\n#endif\n"
    );
    // They go after the first line, which has to be the version.
    text.replacen('\n', &directives, 1)
}

/// On ES, a promise about the depth needs an extension, and only speeds up the test. After early tests the depth may
/// not be written at all, where other APIs ignore it.
fn drop_depth_promises(text: &str) -> String {
    let text = rewrite_lines(text, |line| {
        let is_promise = line.starts_with("#extension GL_EXT_conservative_depth")
            || line.starts_with("layout(depth_");
        is_promise.then(String::new)
    });
    let early_tests = "layout(early_fragment_tests) in;";
    if !text.contains(early_tests) || !text.contains("gl_FragDepth") {
        return text;
    }
    let declared = text.replace(
        early_tests,
        &format!("{early_tests}\nhighp float gl_FragDepth;"),
    );
    declared.replace("gl_FragDepth", "RHI_ignored_depth")
}

/// ES has no dual-source blending, so a second source becomes an ordinary variable.
fn drop_second_source(text: &str) -> String {
    rewrite_lines(text, |line| {
        if !line.starts_with("layout(location") {
            return None;
        }
        match line.split_once(", index = 1) out ") {
            Some((_, declaration)) => Some(declaration.into()),
            None => Some(line.replace(", index = 0)", ")")),
        }
    })
}
