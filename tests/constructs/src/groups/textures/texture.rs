//! The kinds of texture, and what each texel of one holds.

use rhi::bake::{Baker, Source};
use rhi::{
    CompareOp, DepthStencilAttachment, Feature, GraphicsPipelineDesc, RenderTarget, Result, Rhi,
    Shader, Stage, Texture, TextureDesc, TextureFormat, TextureUsage,
};
use std::cell::RefCell;
use std::collections::HashMap;

/// A vertex shader whose one triangle covers the target.
pub const COVER: &str = "void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0.5, 1);
}";

/// The difference between the depths of neighbouring texels.
pub const DEPTH_STEP: f64 = 1.0 / 32768.0;

pub const SAMPLES: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    D1,
    D1Array,
    D2,
    D2Array,
    D3,
    Cube,
    CubeArray,
    Multisampled,
    MultisampledArray,
}

impl Shape {
    pub const SINGLE_SAMPLED: [Self; 7] = [
        Self::D1,
        Self::D1Array,
        Self::D2,
        Self::D2Array,
        Self::D3,
        Self::Cube,
        Self::CubeArray,
    ];

    /// How the name of its type ends in GLSL.
    pub fn glsl(self) -> &'static str {
        match self {
            Self::D1 => "1D",
            Self::D1Array => "1DArray",
            Self::D2 => "2D",
            Self::D2Array => "2DArray",
            Self::D3 => "3D",
            Self::Cube => "Cube",
            Self::CubeArray => "CubeArray",
            Self::Multisampled => "2DMS",
            Self::MultisampledArray => "2DMSArray",
        }
    }

    /// How the name of its type ends in WGSL, if WGSL has it.
    pub fn wgsl(self) -> Option<&'static str> {
        match self {
            Self::D1 => Some("1d"),
            Self::D2 => Some("2d"),
            Self::D2Array => Some("2d_array"),
            Self::D3 => Some("3d"),
            Self::Cube => Some("cube"),
            Self::CubeArray => Some("cube_array"),
            Self::Multisampled => Some("multisampled_2d"),
            Self::D1Array | Self::MultisampledArray => None,
        }
    }

    pub fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::Multisampled | Self::MultisampledArray)
    }

    pub fn is_array(self) -> bool {
        self.array_len() > 1
    }

    /// The number of layers, or of cubes.
    pub fn array_len(self) -> u32 {
        match self {
            Self::D1Array | Self::D2Array | Self::MultisampledArray => 3,
            Self::CubeArray => 2,
            _ => 1,
        }
    }

    /// The number of layers, with each face as one.
    pub fn layers(self) -> u32 {
        self.array_len() * if self.is_cube() { 6 } else { 1 }
    }

    /// The number of components of a coordinate, without the layer.
    pub fn axes(self) -> usize {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 | Self::Cube | Self::CubeArray => 3,
            _ => 2,
        }
    }

    /// The number of components of its size, without the layers.
    pub fn size_axes(self) -> usize {
        if self.is_cube() { 2 } else { self.axes() }
    }

    pub fn size(self, level: u32) -> [u32; 3] {
        let first: [u32; 3] = match self {
            Self::D1 | Self::D1Array => [16, 1, 1],
            Self::D2 | Self::D2Array => [16, 8, 1],
            Self::D3 => [16, 8, 4],
            Self::Cube | Self::CubeArray => [16, 16, 1],
            Self::Multisampled | Self::MultisampledArray => [4, 2, 1],
        };
        first.map(|side| (side >> level).max(1))
    }

    /// The number of levels that a texture is given on this device.
    pub fn levels(self, rhi: &Rhi) -> u32 {
        let is_plain_1d = self.axes() == 1 && !rhi.has(Feature::Texture1dExtended);
        if is_plain_1d || self.is_multisampled() {
            1
        } else {
            3
        }
    }

    fn desc(self, format: TextureFormat) -> TextureDesc {
        let [width, height, depth] = self.size(0);
        let mut desc = match self {
            Self::D1 | Self::D1Array => TextureDesc::new_1d(format, width),
            Self::D3 => TextureDesc::new_3d(format, width, height, depth),
            Self::Cube | Self::CubeArray => TextureDesc::new_cube(format, width),
            _ => TextureDesc::new_2d(format, width, height),
        };
        if self.is_array() {
            desc = desc.array(self.array_len());
        }
        if self.is_multisampled() {
            desc = desc.samples(SAMPLES);
        }
        desc
    }
}

/// What a texel's components are.
#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Float,
    Int,
    Uint,
    Depth,
}

impl Number {
    pub const COLORS: [Self; 3] = [Self::Float, Self::Int, Self::Uint];

    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "float",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Depth => "depth",
        }
    }

    /// The prefix of GLSL's types for it.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Int => "i",
            Self::Uint => "u",
            Self::Float | Self::Depth => "",
        }
    }

    pub fn wgsl(self) -> &'static str {
        match self {
            Self::Int => "i32",
            Self::Uint => "u32",
            Self::Float | Self::Depth => "f32",
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Uint)
    }

    pub fn encode(self, value: f64) -> u32 {
        match self {
            Self::Int => value as i32 as u32,
            Self::Uint => value as u32,
            Self::Float | Self::Depth => (value as f32).to_bits(),
        }
    }

    pub fn decode(self, bits: u32) -> f64 {
        match self {
            Self::Int => (bits as i32).into(),
            Self::Uint => bits.into(),
            Self::Float | Self::Depth => f32::from_bits(bits).into(),
        }
    }
}

/// One texel. A multisampled texture has its samples in place of levels.
#[derive(Clone, Copy)]
pub struct Place {
    pub level: u32,
    pub layer: u32,
    pub texel: [u32; 3],
}

/// A texture's contents.
#[derive(Clone, Copy)]
pub struct Contents {
    pub shape: Shape,
    pub number: Number,
    pub levels: u32,
    /// Tells the textures of an array of them apart.
    pub element: u32,
}

impl Contents {
    /// A number that no other texel has.
    fn serial(self, place: Place) -> u32 {
        let [width, height, depth] = self.shape.size(0);
        let [x, y, z] = place.texel;
        let image = (self.element * SAMPLES + place.level) * self.shape.layers() + place.layer;
        ((image * depth + z) * height + y) * width + x
    }

    pub fn texel(self, place: Place) -> [f64; 4] {
        let serial = f64::from(self.serial(place));
        let counted = [1.0, 2.0, 3.0, 4.0].map(|component| 4.0 * serial + component);
        match self.number {
            Number::Depth => [(serial + 1.0) * DEPTH_STEP, 0.0, 0.0, 1.0],
            Number::Int => counted.map(|value| -value),
            // These do not survive being taken for floats or for signed numbers.
            Number::Uint if !self.shape.is_multisampled() => counted.map(|value| value + 4e9),
            Number::Uint | Number::Float => counted,
        }
    }

    /// All the texels of a level, in the order of an upload.
    pub fn places(self, level: u32) -> Vec<Place> {
        let [width, height, depth] = self.shape.size(level);
        let mut places = Vec::new();
        for layer in 0..self.shape.layers() {
            for number in 0..width * height * depth {
                let texel = [
                    number % width,
                    number / width % height,
                    number / width / height,
                ];
                places.push(Place {
                    level,
                    layer,
                    texel,
                });
            }
        }
        places
    }

    pub fn words(self, level: u32) -> Vec<u32> {
        let texels = self
            .places(level)
            .into_iter()
            .map(|place| self.texel(place));
        let components = texels.flatten();
        components.map(|value| self.number.encode(value)).collect()
    }

    fn format(self) -> TextureFormat {
        match (self.number, self.shape.is_multisampled()) {
            (Number::Depth, _) => TextureFormat::Depth32Float,
            (Number::Float, false) => TextureFormat::Rgba32Float,
            (Number::Int, false) => TextureFormat::Rgba32Sint,
            (Number::Uint, false) => TextureFormat::Rgba32Uint,
            (Number::Float, true) => TextureFormat::Rgba16Float,
            (Number::Int, true) => TextureFormat::Rgba16Sint,
            (Number::Uint, true) => TextureFormat::Rgba16Uint,
        }
    }

    /// Makes a texture of this shape that holds zeros.
    pub fn empty(self, rhi: &Rhi, format: TextureFormat, usage: TextureUsage) -> Result<Texture> {
        rhi.new_texture(self.shape.desc(format).levels(self.levels).usage(usage))
    }

    pub fn create(self, rhi: &Rhi, usage: TextureUsage) -> Result<Texture> {
        if self.number == Number::Depth || self.shape.is_multisampled() {
            let texture = self.empty(rhi, self.format(), usage | TextureUsage::RENDER_TARGET)?;
            self.draw_to(rhi, &texture)?;
            return Ok(texture);
        }
        let texture = self.empty(rhi, self.format(), usage)?;
        let mut frame = rhi.begin_offscreen_frame()?;
        for level in 0..self.levels {
            frame.upload_texture(texture.region().level(level), &self.words(level))?;
        }
        frame.end()?;
        Ok(texture)
    }

    /// Fills a texture that cannot be uploaded to.
    fn draw_to(self, rhi: &Rhi, texture: &Texture) -> Result<()> {
        let target = |level, layer| {
            let view = texture.view().level(level).layer(layer);
            if self.number == Number::Depth {
                let attachment = DepthStencilAttachment::new(view).clear_depth(0.0);
                RenderTarget::new().depth_stencil(attachment)
            } else {
                RenderTarget::new().color(view)
            }
        };
        let mut desc = GraphicsPipelineDesc::new(&self.filling_shader()?, &target(0, 0));
        if self.number == Number::Depth {
            desc = desc.depth_test(CompareOp::Always);
        }
        let pipeline = rhi.new_graphics_pipeline(desc)?;

        let mut frame = rhi.begin_offscreen_frame()?;
        for level in 0..self.levels {
            for layer in 0..self.shape.layers() {
                let serial = |level, texel| {
                    self.serial(Place {
                        level,
                        layer,
                        texel,
                    })
                };
                let first = serial(level, [0; 3]);
                let row_step = serial(level, [0, 1, 0]) - first;
                let sample_step = serial(level + 1, [0; 3]) - first;
                frame
                    .render_pass(&target(level, layer))?
                    .set_pipeline(&pipeline)
                    .set_push_constants(&[first, row_step, sample_step])
                    .draw(0..3, 0..1)?;
            }
        }
        frame.end()
    }

    fn filling_shader(self) -> Result<Shader> {
        thread_local! {
            /// Most cells would bake the same few.
            static BAKED: RefCell<HashMap<String, Shader>> = RefCell::default();
        }
        let prefix = self.number.prefix();
        let sign = if self.number == Number::Int { "-" } else { "" };
        let sample = if self.shape.is_multisampled() {
            "gl_SampleID"
        } else {
            "0"
        };
        let mut output = format!("layout(location = 0) out {prefix}vec4 color;");
        let mut write = format!("color = {prefix}vec4({sign}(4 * serial + ivec4(1, 2, 3, 4)));");
        if self.number == Number::Depth {
            output.clear();
            write = format!("gl_FragDepth = float(serial + 1) * {DEPTH_STEP:e};");
        }
        let text = format!(
            "layout(push_constant) uniform Steps {{ int first; int row_step; int sample_step; }};
            {output}
            void main() {{
                int serial = first + int(gl_FragCoord.y) * row_step + int(gl_FragCoord.x) + {sample} * sample_step;
                {write}
            }}"
        );
        if let Some(shader) = BAKED.with_borrow(|baked| baked.get(&text).cloned()) {
            return Ok(shader);
        }
        let shader = Baker::new()
            .source(Source::glsl(Stage::Vertex, COVER))
            .source(Source::glsl(Stage::Fragment, &text))
            .bake()?;
        BAKED.with_borrow_mut(|baked| baked.insert(text, shader.clone()));
        Ok(shader)
    }
}
