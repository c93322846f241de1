//! The `[test]` section. Settings are folded into the commands that they affect.

use super::Outcome;
use super::format::Format;
use super::probes::{BufferProbe, PixelProbe, Tolerance, accepted_orders};
use super::properties::Properties;
use super::values::{Layout, Values, parse_scalars, parse_type};
use super::words::{Words, number};
use rhi::{Scalar, Topology};
use std::collections::HashMap;
use std::ops::Range;

/// No device has more push constants than this.
pub const MAX_PUSH_CONSTANTS: usize = 4096;

/// A set and a binding.
pub type Slot = (u32, u32);

pub enum Command {
    Clear(ClearValues),
    Draw(Geometry, Topology, Properties),
    Compute([u32; 3]),
    Push(Values),
    Write(Slot, Values),
    /// One of piglit's named uniforms.
    Uniform(String, Vec<Scalar>),
    /// Gives a unit a new texture, whose quarters are red, green, blue and white.
    Texture(u32, [u32; 2], Format),
    /// Makes a unit's texture the one that probes look at.
    Framebuffer(u32),
    ProbeBuffer(Slot, BufferProbe),
    ProbePixels(PixelProbe),
}

#[derive(Clone, Copy)]
pub struct ClearValues {
    pub color: [f64; 4],
    pub depth: f32,
    pub stencil: u8,
}

pub enum Geometry {
    Rect([[f32; 3]; 4]),
    Arrays {
        vertices: Range<u32>,
        instances: u32,
        is_indexed: bool,
    },
}

pub struct Parser {
    /// The least size of each buffer.
    pub buffers: HashMap<Slot, u64>,
    size: [u32; 2],
    clear: ClearValues,
    tolerance: Tolerance,
    properties: Properties,
    /// Those of push constants, storage buffers and uniform buffers.
    layouts: [Layout; 3],
    texture_formats: HashMap<u32, String>,
}

const PUSH: usize = 0;
const SSBO: usize = 1;
const UBO: usize = 2;

fn default_layout(kind: usize) -> Layout {
    Layout {
        is_std140: kind == UBO,
        is_row_major: false,
    }
}

impl Parser {
    pub fn new(size: [u32; 2]) -> Self {
        Self {
            buffers: HashMap::new(),
            size,
            clear: ClearValues {
                color: [0.0; 4],
                depth: 1.0,
                stencil: 0,
            },
            tolerance: Tolerance::DEFAULT,
            properties: Properties::DEFAULT,
            layouts: [PUSH, SSBO, UBO].map(default_layout),
            texture_formats: HashMap::new(),
        }
    }

    pub fn parse(&mut self, mut line: Words<'_>) -> Outcome<Option<Command>> {
        let words = &mut line;
        let command = match words.word()? {
            "clear" if words.peek().is_none() => Command::Clear(self.clear),
            "compute" if !words.eat("group") && !words.eat("entrypoint") => {
                Command::Compute(words.numbers()?)
            }
            "draw" => self.draw(words)?,
            "relative" if words.eat("probe") => self.probe_pixels(words, true)?,
            "probe" if words.eat("ssbo") => self.probe_buffer(words)?,
            "probe" => self.probe_pixels(words, false)?,
            "uniform" if words.eat("ubo") => self.write(parse_slot(words)?, UBO, words)?,
            "push" | "uniform" if words.peek() != Some("layout") => self.uniform(words)?,
            name @ ("ssbo" | "ubo") if words.clone().nth(1) == Some("subdata") => {
                let slot = parse_slot(words)?;
                words.next();
                self.write(slot, if name == "ubo" { UBO } else { SSBO }, words)?
            }
            "texture" if words.eat("rgbw") => {
                let (unit, size, name) = (
                    words.number()?,
                    words.numbers()?,
                    words.next().unwrap_or("GL_RGBA8"),
                );
                self.texture_formats.insert(unit, name.into());
                Command::Texture(unit, size, texture_format(name)?)
            }
            "fb" if words.eat("tex 2d") => Command::Framebuffer(words.number()?),
            name => {
                return self
                    .setting(name, words)
                    .and_then(|()| line.end())
                    .map(|()| None);
            }
        };
        line.end().map(|()| Some(command))
    }

    fn setting(&mut self, name: &str, words: &mut Words<'_>) -> Outcome {
        let buffer_kind = ["push", "ssbo", "ubo"]
            .iter()
            .position(|&kind| kind == name);
        match (name, buffer_kind) {
            (_, Some(kind)) if words.eat("layout") => {
                self.layouts[kind] = Layout::parse(words, default_layout(kind))?
            }
            (_, Some(_)) if words.peek() == Some("array") => {
                skip!("arrays of buffers are not known")
            }
            (_, Some(_)) => self.reserve(parse_slot(words)?, words.number()?),
            ("clear", _) if words.eat("color") => self.clear.color = words.numbers()?,
            ("clear", _) if words.eat("depth") => self.clear.depth = words.number()?,
            ("clear", _) if words.eat("stencil") => self.clear.stencil = words.number()?,
            ("tolerance", _) => self.tolerance = Tolerance::parse(words)?,
            ("patch", _) if words.eat("parameter vertices") => {
                self.properties.patch_size = words.number()?
            }
            ("image", _) if words.eat("texture") => {
                let (unit, format) = (words.number()?, words.word()?);
                if self
                    .texture_formats
                    .get(&unit)
                    .is_none_or(|own| own != format)
                {
                    skip!("an image has the format of its texture");
                }
            }
            // rhi places every barrier itself.
            ("memory", _) if words.eat("barrier") => words.for_each(drop),
            _ => self.properties.set(name, words)?,
        }
        Ok(())
    }

    fn reserve(&mut self, slot: Slot, size: u64) {
        let known = self.buffers.entry(slot).or_default();
        *known = size.max(*known);
    }

    fn write(&mut self, slot: Slot, kind: usize, words: &mut Words<'_>) -> Outcome<Command> {
        let (ty, offset) = (parse_type(words.word()?)?, words.number()?);
        let values = Values::parse(words, ty, offset, self.layouts[kind])?;
        self.reserve(slot, values.range().end);
        Ok(Command::Write(slot, values))
    }

    fn uniform(&mut self, words: &mut Words<'_>) -> Outcome<Command> {
        let (ty, place) = (parse_type(words.word()?)?, words.word()?);
        let Ok(offset) = number(place) else {
            return Ok(Command::Uniform(place.into(), parse_scalars(words, ty)?));
        };
        let values = Values::parse(words, ty, offset, self.layouts[PUSH])?;
        if values.range().end > MAX_PUSH_CONSTANTS as u64 {
            fail!("push constants end at byte {MAX_PUSH_CONSTANTS}");
        }
        Ok(Command::Push(values))
    }

    fn draw(&self, words: &mut Words<'_>) -> Outcome<Command> {
        let is_rect = words.eat("rect");
        if !is_rect && !words.eat("arrays") {
            skip!("this kind of draw is not known");
        }
        let is_option = |word: &&str| ["ortho", "patch", "indexed", "instanced"].contains(word);
        let options: Vec<&str> =
            std::iter::from_fn(|| words.peek().filter(is_option).and_then(|_| words.next()))
                .collect();
        if is_rect {
            let [x, y, width, height] = words.numbers::<f32, 4>()?;
            let clip = |n: f32, axis: usize| {
                if options.contains(&"ortho") {
                    2.0 * n / self.size[axis] as f32 - 1.0
                } else {
                    n
                }
            };
            let corners = [
                (x, y),
                (x + width, y),
                (x, y + height),
                (x + width, y + height),
            ]
            .map(|(x, y)| [clip(x, 0), clip(y, 1), 0.0]);
            let topology = if options.contains(&"patch") {
                Topology::Patches(4)
            } else {
                Topology::TriangleStrip
            };
            return Ok(Command::Draw(
                Geometry::Rect(corners),
                topology,
                self.properties,
            ));
        }
        let topology = match words.word()?.trim_start_matches("GL_") {
            "POINT_LIST" | "POINTS" => Topology::Points,
            "LINE_LIST" | "LINES" => Topology::Lines,
            "LINE_STRIP" => Topology::LineStrip,
            "TRIANGLE_LIST" | "TRIANGLES" => Topology::Triangles,
            "TRIANGLE_STRIP" => Topology::TriangleStrip,
            "TRIANGLE_FAN" => Topology::TriangleFan,
            "PATCH_LIST" | "PATCHES" => Topology::Patches(self.properties.patch_size),
            other => skip!("the topology `{other}` is not known"),
        };
        let [first, count] = words.numbers::<u32, 2>()?;
        let instances = if options.contains(&"instanced") {
            words.number()?
        } else {
            1
        };
        let geometry = Geometry::Arrays {
            vertices: first..first.saturating_add(count),
            instances,
            is_indexed: options.contains(&"indexed"),
        };
        Ok(Command::Draw(geometry, topology, self.properties))
    }

    fn probe_buffer(&self, words: &mut Words<'_>) -> Outcome<Command> {
        let (ty, slot, offset, comparison) = (
            parse_type(words.word()?)?,
            parse_slot(words)?,
            words.number()?,
            words.word()?,
        );
        accepted_orders(comparison)?;
        let expected = Values::parse(words, ty, offset, self.layouts[SSBO])?;
        Ok(Command::ProbeBuffer(
            slot,
            BufferProbe {
                comparison: comparison.into(),
                expected,
                tolerance: self.tolerance,
            },
        ))
    }

    fn probe_pixels(&self, words: &mut Words<'_>, is_relative: bool) -> Outcome<Command> {
        let (is_all, is_rect) = (words.eat("all"), words.eat("rect"));
        let channels = match words.word()? {
            name @ ("rgb" | "rgba") => name.len(),
            other => skip!("the probe `{other}` is not known"),
        };
        let mut numbers = |count| {
            (0..count)
                .map(|_| words.number())
                .collect::<Outcome<Vec<f64>>>()
        };
        let place = if is_all {
            vec![0.0, 0.0, 1.0, 1.0]
        } else {
            numbers(if is_rect { 4 } else { 2 })?
        };
        let color = numbers(channels)?;
        if channels == 3 && words.peek().is_some() {
            // piglit's generators give an alpha that its runner ignores.
            words.number::<f64>()?;
        }
        Ok(Command::ProbePixels(PixelProbe {
            place,
            is_relative: is_relative || is_all,
            color,
            tolerance: self.tolerance,
        }))
    }
}

fn parse_slot(words: &mut Words<'_>) -> Outcome<Slot> {
    let word = words.word()?;
    let (set, binding) = word.split_once(':').unwrap_or(("0", word));
    if binding.contains(':') {
        skip!("arrays of buffers are not known");
    }
    Ok((number(set)?, number(binding)?))
}

fn texture_format(name: &str) -> Outcome<Format> {
    Format::parse(match name {
        "GL_RGBA" | "GL_RGBA8" => "R8G8B8A8_UNORM",
        "GL_RGBA16F" => "R16G16B16A16_SFLOAT",
        "GL_RGBA32F" => "R32G32B32A32_SFLOAT",
        "GL_R32F" => "R32_SFLOAT",
        _ => skip!("the texture format `{name}` is not known"),
    })
}
