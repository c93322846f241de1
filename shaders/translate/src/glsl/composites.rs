//! Reshapes the varyings that ESSL 3.20 forbids between stages. They are then linked by name.

use super::StageSource;
use super::linking::{declared_varying, declares_block};
use super::text::{constant_index, rewrite_lines};
use rhi_shader::Stage;
use std::collections::{BTreeMap, HashSet};

/// Splits the brackets of a declaration with these qualifiers into those of the array with an
/// element for each vertex, if it is one, and the rest.
fn split_off_vertices<'a>(
    brackets: &'a str,
    stage: Stage,
    qualifiers: &[&str],
) -> (&'a str, &'a str) {
    let has_vertices = match stage {
        Stage::TessellationControl => true,
        Stage::TessellationEvaluation | Stage::Geometry => qualifiers.contains(&"in"),
        _ => false,
    };
    if has_vertices && !qualifiers.contains(&"patch") {
        return brackets.split_at(index_len(brackets));
    }
    ("", brackets)
}

/// The declaration of a block, which takes several lines.
struct Block<'a> {
    name: &'a str,
    /// The line after the members, with the name and the brackets.
    last_line: &'a str,
    /// As in [`Declaration`].
    vertices: &'a str,
    dimensions: &'a str,
}

fn blocks(text: &str, stage: Stage) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut qualifiers = Vec::new();
    for line in text.lines() {
        if declares_block(line) {
            qualifiers = line.split(' ').collect();
        } else if line.starts_with("} RHI_link") {
            let declarator = line.trim_matches(['}', ' ', ';']);
            let (name, brackets) =
                declarator.split_at(declarator.find('[').unwrap_or(declarator.len()));
            let (vertices, dimensions) = split_off_vertices(brackets, stage, &qualifiers);
            blocks.push(Block {
                name,
                last_line: line,
                vertices,
                dimensions,
            });
        }
    }
    blocks
}

/// Makes an array of blocks a block of arrays, if any stage has one such array for each vertex. ESSL forbids those,
/// and NVIDIA passes only their first elements.
pub(super) fn move_arrays_into_blocks(stages: &mut [StageSource]) {
    let mut forbidden = HashSet::new();
    for source in stages.iter() {
        for block in blocks(&source.text, source.stage) {
            if !block.vertices.is_empty() && !block.dimensions.is_empty() {
                forbidden.insert(block.name.to_owned());
            }
        }
    }
    for source in stages {
        let original = source.text.clone();
        for block in blocks(&original, source.stage) {
            if forbidden.contains(block.name) {
                source.text = move_array_into_block(&source.text, &block);
            }
        }
    }
}

fn move_array_into_block(text: &str, block: &Block<'_>) -> String {
    let mut moved = String::new();
    let mut is_inside = false;
    for line in text.lines() {
        if declares_block(line) {
            is_inside = line.contains(block.name);
            moved += line;
        } else if line == block.last_line {
            is_inside = false;
            moved += &format!("}} {}{};", block.name, block.vertices);
        } else if is_inside && let Some(end) = line.find(['[', ';']) {
            moved += &[&line[..end], block.dimensions, &line[end..]].concat();
        } else {
            moved += &select_member_first(line, block);
        }
        moved.push('\n');
    }
    moved
}

/// Turns each `block[vertex][n].member` into `block[vertex].member[n]`.
fn select_member_first(line: &str, block: &Block<'_>) -> String {
    edit_uses(line, block.name, !block.vertices.is_empty(), |rest| {
        let mut indices_len = 0;
        for _ in block.dimensions.matches('[') {
            indices_len += index_len(&rest[indices_len..]);
        }
        let (indices, rest) = rest.split_at(indices_len);
        let after_member = rest
            .strip_prefix("._m")
            .map_or(rest, |number| number.trim_start_matches(char::is_numeric));
        let (member, rest) = rest.split_at(rest.len() - after_member.len());
        [member, indices, rest].concat()
    })
}

/// Puts in a block of its own each varying that ESSL allows only there: a structure, or an array of
/// arrays. An array with an element for each vertex counts as one of those.
pub(super) fn wrap_in_blocks(stages: &mut [StageSource]) {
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
    for source in stages.iter_mut() {
        for (name, member) in &members {
            source.text = wrap_in_block(&source.text, source.stage, name, member);
        }
    }
    split_arrays_of_structures(stages);
}

/// Gives each element a member of its own, where a new block holds an array of structures. NVIDIA passes only the first
/// element to a geometry or tessellation stage. Baking has left only constant indices there, except in version 1.
fn split_arrays_of_structures(stages: &mut [StageSource]) {
    let has_variable_index = |source: &StageSource| {
        let mut uses = source.text.split(".whole[").skip(1);
        uses.any(|rest| constant_index(rest).is_none())
    };
    if stages.iter().any(has_variable_index) {
        return;
    }
    for source in stages {
        let original = source.text.clone();
        let lines: Vec<&str> = original.lines().collect();
        for pair in lines.windows(2) {
            let Some((start, rest)) = pair[0].split_once(" whole[") else {
                continue;
            };
            let Some(len) = constant_index(rest).filter(|_| start.contains("RHI_struct_")) else {
                continue;
            };
            let (_, end) = rest.split_once(']').unwrap_or_default();
            let members: Vec<String> = (0..len).map(|n| format!("{start} whole{n}{end}")).collect();
            let declaration = format!("{}\n{}", members.join("\n"), pair[1]);
            let declared = source.text.replace(&pair.join("\n"), &declaration);

            let name = pair[1].split([' ', '[', ';']).nth(1).unwrap_or_default();
            let has_vertices = pair[1].contains('[');
            source.text = rewrite_lines(&declared, |line| {
                Some(edit_uses(line, name, has_vertices, select_element_by_name))
            });
        }
    }
}

/// Turns `.whole[1]` at the start of a text into `.whole1`.
fn select_element_by_name(text: &str) -> String {
    let Some(rest) = text.strip_prefix(".whole[") else {
        return text.into();
    };
    let (_, end) = rest.split_once(']').unwrap_or_default();
    format!(".whole{}{end}", constant_index(rest).unwrap_or(0))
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
        let (vertices, dimensions) = split_off_vertices(brackets, stage, &words);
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
    let has_vertices = !declaration.vertices.is_empty();
    rewrite_lines(text, |line| match Declaration::parse(line, stage) {
        Some(other) => (other.name == name).then(|| declaration.as_block(member)),
        None => Some(edit_uses(line, name, has_vertices, |rest| {
            format!(".whole{rest}")
        })),
    })
}

/// Replaces what follows each use of `name`, and its index if it `has_vertices`, with what `edit` makes of that.
fn edit_uses(line: &str, name: &str, has_vertices: bool, edit: impl Fn(&str) -> String) -> String {
    let mut edited = line.to_owned();
    // Going backwards leaves the earlier positions as they are.
    for (start, _) in line.rmatch_indices(name) {
        let mut end = start + name.len();
        if has_vertices {
            end += index_len(&edited[end..]);
        }
        let rest = edited.split_off(end);
        edited += &edit(&rest);
    }
    edited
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
