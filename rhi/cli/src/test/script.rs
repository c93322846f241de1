//! A script's sections, parsed and baked before anything runs.

use super::command::{Command, Parser, Slot};
use super::requirements::Requirements;
use super::vertex_data::VertexData;
use super::words::{Words, number};
use super::{Outcome, Stop};
use rhi::bake::{Baker, Language, Source};
use rhi::{ClipSpace, Shader, Stage};
use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

const MAX_SIZE: usize = 16 << 20;
const PASSTHROUGH: &str =
    "#version 450\nlayout(location = 0) in vec4 position; void main() { gl_Position = position; }";
const STAGES: [Stage; 6] = {
    use Stage::*;
    [
        Vertex,
        TessellationControl,
        TessellationEvaluation,
        Geometry,
        Fragment,
        Compute,
    ]
};

pub struct Script {
    pub requirements: Requirements,
    pub shader: Option<Shader>,
    pub vertices: VertexData,
    pub indices: Vec<u16>,
    pub buffers: HashMap<Slot, u64>,
    /// Each with its line number.
    pub commands: Vec<(usize, Command)>,
}

struct Section<'a> {
    title: &'a str,
    /// The number of the title's line.
    start: usize,
    lines: Vec<&'a str>,
}

impl Section<'_> {
    /// Visits each line that is not blank, without its comment and joined to those that continue it.
    fn for_each_line(&self, mut visit: impl FnMut(usize, Words<'_>) -> Outcome) -> Outcome {
        let mut lines = (self.start + 1..).zip(
            self.lines
                .iter()
                .map(|line| line.split('#').next().unwrap_or_default().trim_end()),
        );
        while let Some((number, first)) = lines.next() {
            let mut line = first.to_owned();
            while line.ends_with('\\') {
                line.replace_range(line.len() - 1.., " ");
                line.extend(lines.next().map(|(_, next)| next));
            }
            if Words::new(&line).peek().is_some() {
                visit(number, Words::new(&line)).map_err(|stop| stop.at(number))?;
            }
        }
        Ok(())
    }

    fn source(&self, form: &str, stage: Stage, version: &str) -> Outcome<Source> {
        Ok(match form {
            " passthrough" if stage == Stage::Vertex => Source::glsl(stage, PASSTHROUGH),
            " binary" => {
                let mut bytes = Vec::new();
                self.for_each_line(|_, mut words| {
                    words.try_for_each(|word| {
                        number(&format!("0x{word}"))
                            .map(|word: u32| bytes.extend(word.to_le_bytes()))
                    })
                })?;
                Source::bytes(Language::SpirV, bytes)
            }
            "" => {
                // The text keeps its line numbers, for the sake of errors.
                let text = self.lines.join("\n");
                let version = if text.contains("#version") {
                    String::new()
                } else {
                    format!("#version {version}")
                };
                Source::glsl(
                    stage,
                    &format!("{}{version}\n{text}\n", "\n".repeat(self.start - 1)),
                )
            }
            _ => skip!(
                "line {}: the section [{}] is not known",
                self.start,
                self.title
            ),
        })
    }
}

fn sections(text: &str) -> Outcome<Vec<Section<'_>>> {
    let mut sections: Vec<Section<'_>> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let title = line
            .trim_end()
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
            .filter(|title| !title.contains('['));
        match (title, sections.last_mut()) {
            (Some(title), _) => sections.push(Section {
                title,
                start: number,
                lines: Vec::new(),
            }),
            (None, Some(section)) => section.lines.push(line),
            (None, None) => {}
        }
    }
    if !sections.iter().any(|section| section.title == "test") {
        fail!("it has no [test] section, so it is no script or is cut short");
    }
    Ok(sections)
}

impl Script {
    pub fn load(path: &Path) -> Outcome<Self> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(MAX_SIZE as u64 + 1).read_to_end(&mut bytes));
        if read.map_err(|cause| Stop::Fail(cause.to_string()))? > MAX_SIZE {
            fail!("it is larger than the limit of {} MiB", MAX_SIZE >> 20);
        }
        Self::parse(&encoding_rs::UTF_8.decode(&bytes).0, path)
    }

    pub fn parse(text: &str, path: &Path) -> Outcome<Self> {
        let (sections, mut requirements) = (sections(text)?, Requirements::new()?);
        for section in sections.iter().filter(|section| section.title == "require") {
            section.for_each_line(|_, words| requirements.add_line(words))?;
        }
        let (mut parser, mut vertices) = (Parser::new(requirements.size), VertexData::default());
        let (mut indices, mut commands, mut sources) =
            (Vec::new(), Vec::new(), Vec::<(Stage, Source)>::new());
        for section @ Section { title, start, .. } in &sections {
            let shader = STAGES
                .into_iter()
                .find_map(|stage| Some((stage, title.strip_prefix(&format!("{stage} shader"))?)));
            match (*title, shader) {
                ("require" | "comment", _) => {}
                ("test", _) => section.for_each_line(|number, words| {
                    parser
                        .parse(words)
                        .map(|parsed| commands.extend(parsed.map(|command| (number, command))))
                })?,
                ("vertex data", _) => section.for_each_line(|_, words| vertices.add_line(words))?,
                ("indices", _) => section.for_each_line(|_, mut words| {
                    words.try_for_each(|word| number(word).map(|index| indices.push(index)))
                })?,
                (_, Some((stage, _))) if requirements.is_piglit && stage != Stage::Compute => {
                    skip!("of piglit's scripts, only those for compute are known")
                }
                (_, Some((stage, _))) if sources.iter().any(|(own, _)| *own == stage) => {
                    skip!("line {start}: a stage has one shader")
                }
                (_, Some((stage, form))) => sources.push((
                    stage,
                    section
                        .source(form, stage, &requirements.version)?
                        .name(path),
                )),
                _ => skip!("line {start}: the section [{title}] is not known"),
            }
        }
        if commands.is_empty() {
            skip!("it has no commands");
        }
        let baker = (!sources.is_empty()).then(|| {
            sources
                .into_iter()
                .fold(Baker::new(), |baker, (_, source)| baker.source(source))
        });
        let shader = baker
            .map(|baker| baker.clip_space(ClipSpace::Vulkan).bake())
            .transpose()?;
        Ok(Self {
            requirements,
            shader,
            vertices,
            indices,
            buffers: parser.buffers,
            commands,
        })
    }
}
