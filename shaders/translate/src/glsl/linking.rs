//! Makes the stages of a pipeline agree on what passes between them.

use super::StageSource;
use super::text::rewrite_lines;
use rhi_shader::Stage;
use std::collections::{BTreeMap, HashSet};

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

fn declares_block(line: &str) -> bool {
    line.contains(" RHI_link") && line.ends_with("_type") && !line.starts_with("struct")
}

/// Whether a line declares a varying that does not start at the first component of its location.
fn declares_later_component(line: &str) -> bool {
    let name = declared_varying(line, "in").or_else(|| declared_varying(line, "out"));
    // A name ends with its location, its component and its index.
    name.is_some_and(|name| name.rsplit('_').nth(1) != Some("0"))
}

/// Puts in a block of its own each varying that ESSL allows only there: a structure, or an array of
/// arrays. An array with an element for each vertex counts as one of those.
pub(super) fn wrap_composites_in_blocks(stages: &mut [StageSource]) {
    // The members of a block have to agree, so each gets the qualifiers of its input.
    let mut members = BTreeMap::new();
    let mut forbidden = HashSet::new();
    for source in stages.iter() {
        for declaration in source
            .text
            .lines()
            .filter_map(|line| Declaration::parse(line, source.stage))
        {
            let name = declaration.name.to_owned();
            if declaration.needs_block() {
                forbidden.insert(name.clone());
            }
            members.insert(name, declaration.as_member());
        }
    }
    members.retain(|name, _| forbidden.contains(name));
    for source in stages {
        for (name, member) in &members {
            source.text = wrap_in_block(&source.text, source.stage, name, member);
        }
    }
}

/// A line that declares an input or output which is no block.
struct Declaration<'a> {
    /// The qualifiers and the type, but for any layout.
    words: Vec<&'a str>,
    name: &'a str,
    /// The brackets of the array with an element for each vertex, if it is one.
    vertices: &'a str,
    /// All other brackets.
    dimensions: &'a str,
}

impl<'a> Declaration<'a> {
    const STORAGE: [&'static str; 3] = ["patch", "in", "out"];

    fn parse(line: &'a str, stage: Stage) -> Option<Self> {
        let name = declared_varying(line, "in").or_else(|| declared_varying(line, "out"))?;
        let (start, brackets) = line.strip_suffix(';')?.split_once(name)?;
        let after_layout = start.rsplit(')').next()?;
        let words: Vec<&str> = after_layout.split_whitespace().collect();
        let has_vertices = match stage {
            Stage::TessellationControl => true,
            Stage::TessellationEvaluation | Stage::Geometry => words.contains(&"in"),
            _ => false,
        };
        let mut vertices_len = 0;
        if has_vertices && !words.contains(&"patch") {
            vertices_len = brackets.find(']')? + 1;
        }
        let (vertices, dimensions) = brackets.split_at(vertices_len);
        Some(Self {
            words,
            name,
            vertices,
            dimensions,
        })
    }

    fn needs_block(&self) -> bool {
        let depth = self.dimensions.matches('[').count() + usize::from(!self.vertices.is_empty());
        depth > 1
            || self
                .words
                .iter()
                .any(|word| word.starts_with("RHI_struct_"))
    }

    fn as_member(&self) -> String {
        let mut words = self.words.clone();
        words.retain(|word| !Self::STORAGE.contains(word) && *word != "invariant");
        format!("{} whole{};", words.join(" "), self.dimensions)
    }

    fn as_block(&self, member: &str) -> String {
        let Self { name, vertices, .. } = self;
        let mut storage = self.words.clone();
        storage.retain(|word| Self::STORAGE.contains(word));
        format!(
            "{} {name}_type\n{{\n    {member}\n}} {name}{vertices};",
            storage.join(" ")
        )
    }
}

/// Makes the varying `name` a block with this member, if the stage has it.
fn wrap_in_block(text: &str, stage: Stage, name: &str, member: &str) -> String {
    let parse =
        |line| Declaration::parse(line, stage).filter(|declaration| declaration.name == name);
    let Some(declaration) = text.lines().find_map(parse) else {
        return text.into();
    };
    rewrite_lines(text, |line| match Declaration::parse(line, stage) {
        Some(other) => (other.name == name).then(|| declaration.as_block(member)),
        None => line
            .contains(name)
            .then(|| select_member(line, name, !declaration.vertices.is_empty())),
    })
}

/// Adds `.whole` to each use of `name`, after its index if it `has_vertices`.
fn select_member(line: &str, name: &str, has_vertices: bool) -> String {
    let mut line = line.to_owned();
    // Going backwards leaves the earlier positions as they are.
    let starts: Vec<usize> = line.rmatch_indices(name).map(|(start, _)| start).collect();
    for start in starts {
        let mut end = start + name.len();
        if has_vertices {
            end += index_len(&line[end..]);
        }
        line.insert_str(end, ".whole");
    }
    line
}

/// The length of the index in brackets with which `text` starts, or 0.
fn index_len(text: &str) -> usize {
    let mut depth = 0;
    for (position, character) in text.char_indices() {
        match character {
            '[' => depth += 1,
            ']' if depth == 1 => return position + 1,
            _ if depth == 0 => break,
            ']' => depth -= 1,
            _ => {}
        }
    }
    0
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
