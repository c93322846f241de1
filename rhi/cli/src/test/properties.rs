//! The pipeline properties that a script sets by Vulkan's names.

use super::Outcome;
use super::words::{Words, named, number};
use rhi::*;

#[derive(Clone, Copy, PartialEq)]
struct Face {
    compare: CompareOp,
    /// On failure, on failure of the depth test, and on success.
    ops: [StencilOp; 3],
    /// The compare mask, the write mask and the reference, of which rhi has one for both faces.
    numbers: [u8; 3],
}

const UNUSED_FACE: Face = Face {
    compare: CompareOp::Always,
    ops: [StencilOp::Keep; 3],
    numbers: [255, 255, 0],
};

#[derive(Clone, Copy)]
pub struct Properties {
    pub patch_size: u32,
    depth_clamp: bool,
    wireframe: bool,
    cull_mode: CullMode,
    front_face: FrontFace,
    is_biased: bool,
    bias: [f32; 2],
    line_width: f32,
    blends: bool,
    /// For colour, and for alpha.
    equations: [(BlendFactor, BlendFactor, BlendOp); 2],
    write_mask: ColorMask,
    tests_depth: bool,
    writes_depth: bool,
    depth_compare: CompareOp,
    tests_stencil: bool,
    faces: [Face; 2],
}

fn flag(word: &str) -> Outcome<bool> {
    word.parse()
        .or_else(|_| number::<u32>(word).map(|value| value != 0))
}

fn compare(word: &str) -> Outcome<CompareOp> {
    use CompareOp::*;
    named(
        word,
        "VK_COMPARE_OP_",
        &[
            Never,
            Less,
            Equal,
            LessOrEqual,
            Greater,
            NotEqual,
            GreaterOrEqual,
            Always,
        ],
    )
}

fn factor(word: &str) -> Outcome<BlendFactor> {
    use BlendFactor::*;
    let plain = [
        Zero,
        One,
        SrcColor,
        DstColor,
        SrcAlpha,
        DstAlpha,
        ConstantColor,
        ConstantAlpha,
        Src1Color,
        Src1Alpha,
    ];
    let opposite = [
        OneMinusSrcColor,
        OneMinusDstColor,
        OneMinusSrcAlpha,
        OneMinusDstAlpha,
        OneMinusConstantColor,
    ];
    let rest = [
        OneMinusConstantAlpha,
        OneMinusSrc1Color,
        OneMinusSrc1Alpha,
        SrcAlphaSaturate,
    ];
    named(
        word,
        "VK_BLEND_FACTOR_",
        &[&plain[..], &opposite, &rest].concat(),
    )
}

impl Face {
    fn set(&mut self, name: &str, word: &str) -> Outcome {
        use StencilOp::*;
        let position = |names: [&str; 3]| names.iter().position(|&known| known == name);
        if let Some(index) = position(["failOp", "depthFailOp", "passOp"]) {
            let all = [
                Keep,
                Zero,
                Replace,
                IncrementAndClamp,
                DecrementAndClamp,
                Invert,
                IncrementAndWrap,
                DecrementAndWrap,
            ];
            self.ops[index] = named(word, "VK_STENCIL_OP_", &all)?;
        } else if let Some(index) = position(["compareMask", "writeMask", "reference"]) {
            self.numbers[index] = number::<i64>(word)? as u8;
        } else if name == "compareOp" {
            self.compare = compare(word)?;
        } else {
            skip!("the stencil property `{name}` is not known");
        }
        Ok(())
    }
}

impl Properties {
    pub const DEFAULT: Self = Self {
        patch_size: 3,
        depth_clamp: false,
        wireframe: false,
        cull_mode: CullMode::None,
        front_face: FrontFace::CounterClockwise,
        is_biased: false,
        bias: [0.0; 2],
        line_width: 1.0,
        blends: false,
        equations: [(
            BlendFactor::SrcAlpha,
            BlendFactor::OneMinusSrcAlpha,
            BlendOp::Add,
        ); 2],
        write_mask: ColorMask::RGBA,
        tests_depth: false,
        writes_depth: false,
        depth_compare: CompareOp::Less,
        tests_stencil: false,
        faces: [UNUSED_FACE; 2],
    };

    pub fn set(&mut self, name: &str, words: &mut Words<'_>) -> Outcome {
        let value: String = words.collect();
        let (word, equation) = (
            &*value,
            &mut self.equations[usize::from(name.contains("lpha"))],
        );
        match name {
            "patchControlPoints" => self.patch_size = number(word)?,
            "depthClampEnable" => self.depth_clamp = flag(word)?,
            "polygonMode" if word.ends_with("_FILL") || word.ends_with("_LINE") => {
                self.wireframe = word.ends_with("_LINE")
            }
            "cullMode" => {
                self.cull_mode = named(
                    word.trim_end_matches("_BIT"),
                    "VK_CULL_MODE_",
                    &[CullMode::None, CullMode::Front, CullMode::Back],
                )?
            }
            "frontFace" => {
                self.front_face = named(
                    word,
                    "VK_FRONT_FACE_",
                    &[FrontFace::Clockwise, FrontFace::CounterClockwise],
                )?
            }
            "depthBiasEnable" => self.is_biased = flag(word)?,
            "depthBiasConstantFactor" => self.bias[0] = number(word)?,
            "depthBiasSlopeFactor" => self.bias[1] = number(word)?,
            "lineWidth" => self.line_width = number(word)?,
            "blendEnable" => self.blends = flag(word)?,
            "srcColorBlendFactor" | "srcAlphaBlendFactor" => equation.0 = factor(word)?,
            "dstColorBlendFactor" | "dstAlphaBlendFactor" => equation.1 = factor(word)?,
            "colorBlendOp" | "alphaBlendOp" => {
                use BlendOp::*;
                equation.2 = named(
                    word,
                    "VK_BLEND_OP_",
                    &[Add, Subtract, ReverseSubtract, Min, Max],
                )?;
            }
            "colorWriteMask" => {
                let channels = || ColorMask::RGBA.iter();
                let numbered = |bits: u8| {
                    channels()
                        .enumerate()
                        .filter(|(bit, _)| bits >> bit & 1 == 1)
                        .map(|(_, c)| c)
                        .collect()
                };
                let bits = |part: &str| {
                    let named = channels()
                        .find(|channel| part == format!("VK_COLOR_COMPONENT_{channel}_BIT"));
                    named.map_or_else(|| number(part).map(numbered), Ok)
                };
                self.write_mask = word.split('|').map(bits).collect::<Outcome<_>>()?;
            }
            "depthTestEnable" => self.tests_depth = flag(word)?,
            "depthWriteEnable" => self.writes_depth = flag(word)?,
            "depthCompareOp" => self.depth_compare = compare(word)?,
            "stencilTestEnable" => self.tests_stencil = flag(word)?,
            // Each draw names its topology, and strips always restart.
            "topology" | "primitiveRestartEnable" => {}
            "rasterizerDiscardEnable" | "logicOpEnable" | "depthBoundsTestEnable"
                if !flag(word)? => {}
            _ => match name.split_once('.') {
                Some((face @ ("front" | "back"), name)) => {
                    self.faces[usize::from(face == "back")].set(name, word)?
                }
                _ => skip!("the command `{}` is not known", name.escape_debug()),
            },
        }
        Ok(())
    }

    /// Returns the stencil reference too. As in Vulkan, tests of an attachment that is not there are ignored.
    pub fn apply(
        &self,
        mut desc: GraphicsPipelineDesc,
        depth_stencil: Option<TextureFormat>,
    ) -> Outcome<(GraphicsPipelineDesc, u8)> {
        let [color, alpha] = self.equations;
        let blend = if self.blends {
            Blend::new(color.0, color.1, color.2).alpha(alpha.0, alpha.1, alpha.2)
        } else {
            Blend::REPLACE
        };
        desc = desc
            .blend(blend.write_mask(self.write_mask))
            .cull_mode(self.cull_mode)
            .front_face(self.front_face);
        desc = desc
            .depth_clamp(self.depth_clamp)
            .wireframe(self.wireframe)
            .line_width(self.line_width);
        if self.is_biased && depth_stencil.is_some() {
            desc = desc.depth_bias(self.bias[0].round() as i32, self.bias[1]);
        }
        desc = match (
            self.tests_depth && depth_stencil.is_some(),
            self.writes_depth,
        ) {
            (true, true) => desc.depth_test(self.depth_compare),
            (true, false) => desc.depth_test_read_only(self.depth_compare),
            (false, _) => desc,
        };
        if !(self.tests_stencil && depth_stencil.is_some_and(TextureFormat::has_stencil)) {
            return Ok((desc, 0));
        }
        let mut used = self
            .faces
            .iter()
            .filter(|face| (face.compare, face.ops) != (UNUSED_FACE.compare, UNUSED_FACE.ops));
        let numbers @ [read, write, reference] = used.next().unwrap_or(&UNUSED_FACE).numbers;
        if used.any(|face| face.numbers != numbers) {
            skip!("rhi has one stencil reference and one pair of masks for both faces");
        }
        let [front, back] = self.faces.map(|Face { compare, ops, .. }| {
            StencilFace::new(compare)
                .on_fail(ops[0])
                .on_depth_fail(ops[1])
                .on_pass(ops[2])
        });
        Ok((
            desc.stencil_test(front, back).stencil_masks(read, write),
            reference,
        ))
    }
}
