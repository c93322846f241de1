//! The pipelines of the library's own draws, which are compiled when they are first needed.

use crate::device::Device;
use crate::pipeline::{GraphicsPipeline, GraphicsPipelineDesc};
use crate::resource::Layouts;
use crate::types::{CompareOp, StencilFace, StencilOp, TargetLayout, TextureFormat};
use parking_lot::Mutex;
use rhi_shader::{Result, Shader};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The name of the shaders' uniform block.
pub(super) const UNIFORMS: &str = "Stroke";

/// What a draw does with its source. Each is a form of `paint.frag`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Job {
    Floats,
    Uints,
    Sints,
    /// Turns depths into the integers that store them.
    FromDepth,
    /// Does the reverse.
    ToDepth,
    /// Writes these bits of the stencil reference.
    ToStencil(u8),
    Video,
}

impl Job {
    fn package(self) -> &'static [u8] {
        match self {
            Self::Floats => include_bytes!("floats.rhi"),
            Self::Uints => include_bytes!("uints.rhi"),
            Self::Sints => include_bytes!("sints.rhi"),
            Self::FromDepth => include_bytes!("from_depth.rhi"),
            Self::ToDepth => include_bytes!("to_depth.rhi"),
            Self::ToStencil(_) => include_bytes!("to_stencil.rhi"),
            Self::Video => include_bytes!("video.rhi"),
        }
    }
}

#[derive(Default)]
pub(crate) struct Pipelines {
    known: Mutex<FxHashMap<(Job, TextureFormat), GraphicsPipeline>>,
    layouts: Arc<Layouts>,
}

impl Pipelines {
    /// Gives the pipeline that does a job to an attachment of this format.
    pub(super) fn get(
        &self,
        device: &Arc<Device>,
        job: Job,
        format: TextureFormat,
    ) -> Result<GraphicsPipeline> {
        if let Some(known) = self.known.lock().get(&(job, format)) {
            return Ok(known.clone());
        }
        let pipeline = GraphicsPipeline::create(device, &self.layouts, &describe(job, format)?)?;
        self.known.lock().insert((job, format), pipeline.clone());
        Ok(pipeline)
    }

    pub fn clear(&self) {
        self.known.lock().clear();
    }
}

fn describe(job: Job, format: TextureFormat) -> Result<GraphicsPipelineDesc> {
    let layout = if format.has_depth() {
        TargetLayout::new([]).depth_stencil(format)
    } else {
        format.into()
    };
    let cover = Shader::from_bytes(include_bytes!("cover.rhi"))?;
    let desc = GraphicsPipelineDesc::new(&cover, layout)
        .shader(&Shader::from_bytes(job.package())?)
        .transient_uniforms(UNIFORMS)
        .label("paint");
    Ok(match job {
        Job::ToDepth => desc.depth_test(CompareOp::Always),
        Job::ToStencil(bits) => {
            let replace = StencilFace::new(CompareOp::Always).on_pass(StencilOp::Replace);
            desc.stencil_test(replace, replace)
                .stencil_masks(u8::MAX, bits)
        }
        _ => desc,
    })
}
