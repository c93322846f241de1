//! Makes the stages of a pipeline agree on what passes between them.

use super::StageSource;
use super::text::rewrite_lines;
use rhi_shader::Stage;

/// How the names of a stage's inputs begin, and so those of the outputs of the stage before it.
pub(super) fn link_prefix(stage_index: usize) -> String {
    format!("RHI_link{stage_index}_")
}

/// Gives a graphics pipeline a fragment shader if it has none. ES links no program without one.
pub(super) fn add_missing_fragment_stage(stages: &mut Vec<StageSource>) {
    if let Some(last) = stages.last_mut()
        && last.stage < Stage::Fragment
    {
        let version_line = last.text.lines().next().unwrap_or_default();
        let text = format!("{version_line}\nvoid main() {{}}\n");
        // A control shader is last only when it is checked alone. Its outputs are never interpolated.
        if last.stage != Stage::TessellationControl {
            last.text = match_interpolation(&last.text, &text);
        }
        stages.push(StageSource {
            stage: Stage::Fragment,
            text,
        });
    }
}

/// Removes the locations between stages, if any stage passes a block to another, or part of a location.
///
/// NVIDIA fails to link blocks that state a location, and lets those that state none collide with
/// variables that do. ES has no `component`. The names hold locations and components too, so such a
/// program is linked by name alone.
pub(super) fn link_blocks_by_name(stages: &mut [StageSource]) {
    // These two meet vertex buffers and attachments, and so keep their locations.
    let mut outer_prefixes = Vec::new();
    for (stage_index, source) in stages.iter().enumerate() {
        match source.stage {
            Stage::Vertex => outer_prefixes.push(link_prefix(stage_index)),
            Stage::Fragment => outer_prefixes.push(link_prefix(stage_index + 1)),
            _ => {}
        }
    }
    let is_outer = |line: &str| outer_prefixes.iter().any(|prefix| line.contains(prefix));
    let needs_names =
        |line: &str| !is_outer(line) && (declares_block(line) || declares_later_component(line));
    if !stages
        .iter()
        .any(|stage| stage.text.lines().any(needs_names))
    {
        return;
    }
    let without_location = |line: &str| {
        if is_outer(line) {
            return None;
        }
        let located = line.trim_start().strip_prefix("layout(location")?;
        let (_, declaration) = located.split_once(") ")?;
        Some(declaration.to_owned())
    };
    for stage in stages {
        stage.text = rewrite_lines(&stage.text, without_location);
    }
}

pub(super) fn declares_block(line: &str) -> bool {
    line.contains(" RHI_link") && line.ends_with("_type") && !line.starts_with("struct")
}

/// Whether a line declares a varying that does not start at the first component of its location.
fn declares_later_component(line: &str) -> bool {
    let name = declared_varying(line, "in").or_else(|| declared_varying(line, "out"));
    // A name ends with its location, its component and its index.
    name.is_some_and(|name| name.rsplit('_').nth(1) != Some("0"))
}

fn is_interpolation(word: &&str) -> bool {
    matches!(*word, "flat" | "noperspective" | "centroid" | "sample")
}

fn is_integer_type(word: &str) -> bool {
    matches!(word, "int" | "uint") || word.starts_with("ivec") || word.starts_with("uvec")
}

/// Gives outputs the interpolation of the fragment shader's inputs. Older versions insist that the
/// two agree, and that integers are flat even if nothing reads them.
pub(super) fn match_interpolation(producer: &str, fragment: &str) -> String {
    rewrite_lines(producer, |output| {
        let name = declared_varying(output, "out")?;
        let mut lines = fragment.lines();
        let input = lines.find(|line| declared_varying(line, "in") == Some(name));
        let qualifiers = match input {
            Some(input) => input,
            None if output.split(' ').any(is_integer_type) => "flat",
            None => return None,
        };
        let mut words: Vec<&str> = output.split(' ').collect();
        words.retain(|word| !is_interpolation(word));
        let position = words.iter().position(|&word| word == "out")?;
        words.splice(
            position..position,
            qualifiers.split(' ').filter(is_interpolation),
        );
        Some(words.join(" "))
    })
}

/// Removes the interpolation from what passes to the geometry or tessellation stage at `stage_index`. It should have no
/// effect there. But ES insists that both sides agree, and NVIDIA gives a `flat` input the same value for each vertex.
pub(super) fn drop_interpolation(text: &str, stage_index: usize) -> String {
    let prefix = link_prefix(stage_index);
    let mut plain = String::with_capacity(text.len());
    let mut is_in_block = false;
    for line in text.lines() {
        is_in_block |= declares_block(line) && line.contains(&prefix);
        is_in_block &= !line.starts_with('}');
        let mut words: Vec<&str> = line.split(' ').collect();
        if is_in_block || line.contains(&prefix) {
            words.retain(|word| !is_interpolation(word));
        }
        plain += &words.join(" ");
        plain.push('\n');
    }
    plain
}

/// The name of the varying that a line declares, if `direction` is its `in` or `out`.
pub(super) fn declared_varying<'a>(line: &'a str, direction: &str) -> Option<&'a str> {
    if !line.split(' ').any(|word| word == direction) {
        return None;
    }
    line.split([' ', '[', ';'])
        .find(|word| word.starts_with("RHI_link"))
}
