//! Copies that scale, flip and convert.

use super::Job;
use crate::backend::Aspect;
use crate::record::Recording;
use crate::resource::{Area, TextureRegion};
use crate::types::{BlitDesc, Filter, FormatUses};
use rhi_shader::{Result, SampleType, ensure};

impl Recording {
    pub fn blit(
        &mut self,
        from: &TextureRegion,
        to: &TextureRegion,
        desc: &BlitDesc,
    ) -> Result<()> {
        self.end_pass();
        let from = self.check_region(from)?.area;
        let to = self.check_region(to)?.area;
        check_shapes(from, to)?;
        let job = choose_job(from, to, desc.filter)?;
        if to.texels.is_empty() {
            return Ok(());
        }
        let flips = [desc.flips_x, desc.flips_y].map(u32::from);
        for (from, to) in from.layers_to(to) {
            if job == Job::ToDepth {
                self.blit_depth(from, to, flips)?;
                continue;
            }
            let mut stroke = self.stroke_from(job, from, to)?;
            stroke.uniforms.flips = flips;
            stroke.uniforms.detail = (desc.filter == Filter::Linear).into();
            self.paint(&[stroke], to)?;
        }
        Ok(())
    }
}

fn check_shapes(from: Area<'_>, to: Area<'_>) -> Result<()> {
    for area in [from, to] {
        let name = area.texture.name();
        ensure!(
            !area.texture.is_1d(),
            Unsupported,
            "{name} is 1D, and a blit needs 2D layers"
        );
        ensure!(
            area.texels.aspect != Aspect::Stencil,
            Unsupported,
            "the stencil of {name} cannot be blitted; copy it"
        );
    }
    let [.., source_layers] = from.texels.size;
    let [.., layers] = to.texels.size;
    ensure!(
        source_layers == layers,
        OutOfRange,
        "a blit needs as many layers on both sides, not {source_layers} and {layers}"
    );
    ensure!(
        !from.texels.is_empty() || to.texels.is_empty(),
        OutOfRange,
        "the blit has no texels of {} to take",
        from.texture.name()
    );
    Ok(())
}

fn choose_job(from: Area<'_>, to: Area<'_>, filter: Filter) -> Result<Job> {
    to.texture.check_format_allows(FormatUses::RENDER_TARGET)?;
    let source = from.texels.format;
    let destination = to.texels.format;
    let sample_type = source.info().sample_type();
    ensure!(
        sample_type == destination.info().sample_type()
            && (source.has_depth() || !destination.has_depth()),
        InvalidInput,
        "a blit cannot turn {source:?} into {destination:?}; that takes a shader of your own"
    );
    let job = match sample_type {
        SampleType::Uint => Job::Uints,
        SampleType::Int => Job::Sints,
        _ if destination.has_depth() => Job::ToDepth,
        _ => Job::Floats,
    };
    ensure!(
        job == Job::Floats || filter == Filter::Nearest,
        InvalidInput,
        "a blit to {destination:?} needs `Filter::Nearest`"
    );
    Ok(job)
}
