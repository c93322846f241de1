//! The `[require]` section.

use super::Outcome;
use super::format::Format;
use super::words::Words;
use rhi::{Feature, TextureFormat};

pub struct Requirements {
    pub features: Vec<Feature>,
    pub size: [u32; 2],
    pub color: Format,
    pub depth_stencil: Option<TextureFormat>,
    /// Whether the script is for OpenGL, which makes it piglit's.
    pub is_piglit: bool,
    /// For shaders that state none.
    pub version: String,
}

/// The features of rhi that each of Vulkan's features and OpenGL's extensions stands for.
fn features(name: &str) -> Option<&'static [Feature]> {
    use Feature::*;
    Some(match name {
        "robustBufferAccess"
        | "fullDrawIndexUint32"
        | "VK_KHR_storage_buffer_storage_class"
        | "GL_ARB_gpu_shader5" => &[],
        "GL_ARB_compute_shader"
        | "GL_ARB_shader_storage_buffer_object"
        | "GL_ARB_shader_image_load_store" => &[Compute],
        "geometryShader" => &[GeometryShader],
        "tessellationShader" => &[Tessellation],
        "fragmentStoresAndAtomics" => &[FragmentStorage],
        "vertexPipelineStoresAndAtomics" => &[VertexStorageWrites],
        "shaderFloat64" | "GL_ARB_gpu_shader_fp64" => &[Float64],
        "shaderInt64" | "GL_ARB_gpu_shader_int64" => &[Int64],
        "shaderBufferInt64Atomics" => &[Int64Atomics],
        "shaderFloat16" => &[Float16],
        "shaderInt16" => &[Int16],
        "shaderInt8" => &[Int8],
        "VK_KHR_shader_float16_int8" => &[Float16, Int8],
        "storageBuffer16BitAccess"
        | "uniformAndStorageBuffer16BitAccess"
        | "VK_KHR_16bit_storage" => &[Storage16],
        "storageBuffer8BitAccess" | "uniformAndStorageBuffer8BitAccess" | "VK_KHR_8bit_storage" => {
            &[Storage8]
        }
        "shaderClipDistance" => &[ClipDistance],
        "shaderCullDistance" => &[CullDistance],
        "shaderDrawParameters" | "VK_KHR_shader_draw_parameters" => &[DrawParameters],
        "sampleRateShading" => &[SampleShading],
        "dualSrcBlend" => &[DualSourceBlend],
        "independentBlend" => &[IndependentBlend],
        "depthClamp" => &[DepthClamp],
        "fillModeNonSolid" => &[Wireframe],
        "wideLines" => &[WideLines],
        "largePoints" => &[PointSize],
        _ => return None,
    })
}

impl Requirements {
    pub fn new() -> Outcome<Self> {
        let (features, color) = (Vec::new(), Format::parse("B8G8R8A8_UNORM")?);
        Ok(Self {
            features,
            size: [250, 250],
            color,
            depth_stencil: None,
            is_piglit: false,
            version: "450".into(),
        })
    }

    pub fn add_line(&mut self, mut words: Words<'_>) -> Outcome {
        match words.word()? {
            "framebuffer" => self.color = Format::parse(words.word()?)?,
            "fbsize" | "SIZE" => self.size = words.numbers()?,
            "depthstencil" => {
                self.depth_stencil = Some(match words.word()?.trim_start_matches("VK_FORMAT_") {
                    "D16_UNORM" => TextureFormat::Depth16,
                    "X8_D24_UNORM_PACK32" => TextureFormat::Depth24,
                    "D24_UNORM_S8_UINT" => TextureFormat::Depth24Stencil8,
                    "D32_SFLOAT" => TextureFormat::Depth32Float,
                    "D32_SFLOAT_S8_UINT" => TextureFormat::Depth32FloatStencil8,
                    other => skip!("the format `{other}` is not known"),
                });
            }
            "vulkan" if words.peek().is_some_and(|version| version < "1.4") => _ = words.next(),
            api @ ("GL" | "GLSL") => {
                let (_, is_es) = (words.eat("CORE"), words.eat("ES"));
                if !words.eat(">=") {
                    skip!("only a least version of {api} is known");
                }
                let version = (words.number::<f64>()? * 100.0).round() as u32;
                let is_es = is_es | words.eat("es");
                if api == "GLSL" {
                    self.version = if is_es {
                        format!("{version} es")
                    } else {
                        version.max(430).to_string()
                    };
                }
                self.is_piglit = true;
            }
            name => match features(name) {
                Some(features) => self.features.extend(features),
                None => skip!("the requirement `{}` is not known", name.escape_debug()),
            },
        }
        words.end()
    }
}
