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
    if let Some(last) = stages.last()
        && last.stage < Stage::Fragment
    {
        let version_line = last.text.lines().next().unwrap_or_default();
        let text = format!("{version_line}\nvoid main() {{}}\n");
        stages.push(StageSource {
            stage: Stage::Fragment,
            text,
        });
    }
}

/// Removes the locations between stages, if any stage passes a block to another.
///
/// NVIDIA fails to link blocks that state a location, and lets those that state none collide with
/// variables that do. The names hold the locations too, so such a program is linked by name alone.
pub(super) fn link_blocks_by_name(stages: &mut [StageSource]) {
    let declares_block = |line: &str| {
        line.contains(" RHI_link") && line.ends_with("_type") && !line.starts_with("struct")
    };
    if !stages
        .iter()
        .any(|stage| stage.text.lines().any(declares_block))
    {
        return;
    }
    // These two meet vertex buffers and attachments, and so keep their locations.
    let first_inputs = link_prefix(0);
    let last_outputs = link_prefix(stages.len());
    let without_location = |line: &str| {
        if line.contains(&first_inputs) || line.contains(&last_outputs) {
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

/// Gives outputs the interpolation of the fragment shader's inputs. Older versions insist that the
/// two agree.
pub(super) fn match_interpolation(producer: &str, fragment: &str) -> String {
    let is_qualifier = |word: &&str| matches!(*word, "flat" | "noperspective" | "centroid");
    rewrite_lines(producer, |output| {
        let name = declared_varying(output, "out")?;
        let input = fragment
            .lines()
            .find(|line| declared_varying(line, "in") == Some(name))?;
        let mut words: Vec<&str> = output
            .split(' ')
            .filter(|word| !is_qualifier(word))
            .collect();
        let before_out = words.iter().position(|&word| word == "out")?;
        let qualifiers = input.split(' ').filter(is_qualifier);
        words.splice(before_out..before_out, qualifiers);
        Some(words.join(" "))
    })
}

/// The name of the varying that a line declares, if `direction` is its `in` or `out`.
fn declared_varying<'a>(line: &'a str, direction: &str) -> Option<&'a str> {
    if !line.split(' ').any(|word| word == direction) {
        return None;
    }
    line.split([' ', '[', ';'])
        .find(|word| word.starts_with("RHI_link"))
}
