//! Loose uniforms and transient blocks: values that are set on a pass and captured by each draw or dispatch.
//!
//! The values are written into an *image* of the pipeline's blocks, which is copied to staging when it has changed.

use super::transient::Transient;
use crate::backend::SetId;
use crate::pipeline::{Pipeline, UniformBlock};
use crate::resource::SetLayout;
use crate::types::UniformValue;
use rhi_shader::{Result, Scalar, ensure};
use std::ops::Range;
use std::sync::Arc;

/// A loose uniform's numbers, or a transient block's bytes.
#[derive(Default)]
struct Value {
    name: String,
    is_block: bool,
    scalars: Vec<Scalar>,
    bytes: Vec<u8>,
    /// Whether it was set since the last draw or dispatch.
    is_fresh: bool,
    /// The bytes of the image that a block has filled, if it belongs in only one place.
    place: Option<Range<usize>>,
}

/// Where the GPU finds a copy of the image.
#[derive(Clone, Copy)]
pub(super) struct StagedUniforms {
    pub set: SetId,
    /// What each block's place in the image is added to, to give its dynamic offset.
    pub offset: u32,
}

#[derive(Default)]
pub(super) struct Uniforms {
    /// In the order last set, since `lights` and `lights[1]` overlap.
    values: Vec<Value>,
    /// Old values, which have kept their capacity.
    spare: Vec<Value>,
    /// The current pipeline's blocks, one after another. It is empty if it has to be built again.
    image: Vec<u8>,
    /// `None` if the image has changed since it was staged.
    staged: Option<StagedUniforms>,
}

impl Uniforms {
    pub fn set(&mut self, name: &str, value: &dyn UniformValue) {
        let scalars = &mut self.renew(name, false).scalars;
        value.for_each_scalar(&mut |scalar| scalars.push(scalar));
    }

    #[inline]
    pub fn set_block(&mut self, name: &str, bytes: &[u8]) {
        self.renew(name, true).bytes.extend_from_slice(bytes);
    }

    /// Gives an empty value of this name, which replaces any earlier one.
    #[inline]
    fn renew(&mut self, name: &str, is_block: bool) -> &mut Value {
        let is_latest = |value: &Value| value.is_block == is_block && value.name == name;
        if !self.values.last().is_some_and(is_latest) {
            self.make_latest(name, is_block);
        }
        self.staged = None;
        let value = self.values.last_mut().expect("the latest has this name");
        value.scalars.clear();
        value.bytes.clear();
        value.is_fresh = true;
        value
    }

    fn make_latest(&mut self, name: &str, is_block: bool) {
        let known = self
            .values
            .iter()
            .position(|value| value.name == name && value.is_block == is_block);
        let mut value = match known {
            Some(position) => self.values.remove(position),
            None => self.spare.pop().unwrap_or_default(),
        };
        name.clone_into(&mut value.name);
        value.is_block = is_block;
        value.place = None;
        self.values.push(value);
    }

    /// Notes that another pipeline is in use.
    #[inline]
    pub fn invalidate(&mut self) {
        self.image.clear();
        self.staged = None;
    }

    pub fn clear(&mut self) {
        self.spare.append(&mut self.values);
        self.invalidate();
    }

    /// Says whether there are values that the next draw or dispatch has to check.
    #[inline]
    pub fn has_fresh_values(&self) -> bool {
        self.values.last().is_some_and(|value| value.is_fresh)
    }

    /// Gives the place where the GPU finds the current values.
    #[inline]
    pub fn stage(
        &mut self,
        pipeline: &Pipeline,
        layout: &Arc<SetLayout>,
        transient: &mut Transient,
    ) -> Result<StagedUniforms> {
        if let Some(staged) = self.staged {
            return Ok(staged);
        }
        self.update(pipeline)?;
        let piece = transient
            .staging
            .gather(&self.image, pipeline.uniform_image.alignment)?;
        let staged = StagedUniforms {
            set: transient.uniform_set(piece.chunk_start(), layout)?,
            offset: piece.offset,
        };
        self.staged = Some(staged);
        Ok(staged)
    }

    /// Brings the image up to date. A value that is wrong is reported once, and is then absent.
    pub fn update(&mut self, pipeline: &Pipeline) -> Result<()> {
        let is_new_image = self.image.is_empty();
        if is_new_image {
            for (block, range) in blocks_in_image(pipeline) {
                self.image.resize(range.start, 0);
                self.image.extend(&block.block.initial_data);
                self.image.resize(range.end, 0);
            }
        }
        for position in 0..self.values.len() {
            let value = &mut self.values[position];
            if !value.is_fresh && !is_new_image {
                continue;
            }
            if let Some(place) = value.place.clone()
                && !is_new_image
                && let Some(bytes) = value.bytes.get(..place.len())
            {
                self.image[place].copy_from_slice(bytes);
            } else if let Err(mistake) = value.write_to_image(pipeline, &mut self.image) {
                self.spare.push(self.values.remove(position));
                self.invalidate();
                return Err(mistake);
            }
            value.is_fresh = false;
        }
        if is_new_image {
            self.check_blocks_are_given(pipeline)
                .inspect_err(|_| self.invalidate())?;
        }
        Ok(())
    }

    fn check_blocks_are_given(&self, pipeline: &Pipeline) -> Result<()> {
        let blocks = &pipeline.recipe.interface.uniform_blocks;
        for variable in blocks.iter().filter_map(|block| block.transient.as_ref()) {
            let is_given = self
                .values
                .iter()
                .any(|value| value.is_block && variable.is_named(&value.name));
            ensure!(
                is_given,
                Binding,
                "{variable} is transient and has no contents; give them with `set_uniform_block`"
            );
        }
        Ok(())
    }
}

/// Gives each of a pipeline's blocks, with the bytes of the image that it takes.
fn blocks_in_image(pipeline: &Pipeline) -> impl Iterator<Item = (&UniformBlock, Range<usize>)> {
    let blocks = &pipeline.recipe.interface.uniform_blocks;
    blocks
        .iter()
        .zip(pipeline.uniform_image.blocks.iter().cloned())
}

impl Value {
    /// Writes itself to every block that it belongs in. One that was set for an earlier pipeline may belong in none.
    fn write_to_image(&mut self, pipeline: &Pipeline, image: &mut [u8]) -> Result<()> {
        let mut is_known = false;
        self.place = None;
        for (block, range) in blocks_in_image(pipeline) {
            let bytes = &mut image[range.clone()];
            if !self.is_block {
                is_known |= self.write_scalars(block, bytes)?;
            } else if self.write_block(block, bytes)? {
                let filled = range.start..range.start + block.entry.min_size as usize;
                self.place = (!is_known).then_some(filled);
                is_known = true;
            }
        }
        let unused_blocks = &pipeline.recipe.interface.unused_blocks;
        ensure!(
            is_known
                || !self.is_fresh
                || unused_blocks.iter().any(|block| block.is_named(&self.name)),
            Binding,
            "{} has no {} `{}`; check its spelling, and that the shader declares it",
            pipeline.name(),
            if self.is_block {
                "transient uniform block"
            } else {
                "loose uniform"
            },
            self.name
        );
        Ok(())
    }

    /// Writes a transient block's contents if this is that block, and says whether it is.
    fn write_block(&self, block: &UniformBlock, bytes: &mut [u8]) -> Result<bool> {
        let name = &self.name;
        if !block
            .transient
            .as_ref()
            .is_some_and(|variable| variable.is_named(name))
        {
            return Ok(false);
        }
        let needed = block.entry.min_size as usize;
        let given = self.bytes.len();
        ensure!(
            given >= needed,
            Binding,
            "block `{name}` needs {needed} bytes, and {given} were given"
        );
        bytes[..needed].copy_from_slice(&self.bytes[..needed]);
        Ok(true)
    }

    /// Writes a loose uniform if this block has it, and says whether it has.
    fn write_scalars(&self, block: &UniformBlock, bytes: &mut [u8]) -> Result<bool> {
        let name = &self.name;
        if block.transient.is_some() || name.is_empty() {
            return Ok(false);
        }
        let Some((offset, ty)) = block.block.ty.find(name) else {
            return Ok(false);
        };
        let mut scalars = self.scalars.iter();
        let all_fit = ty.visit_scalars(offset, &mut |offset, scalar_type| {
            let Some(bits) = scalars
                .next()
                .and_then(|scalar| scalar.to_bits(scalar_type))
            else {
                return false;
            };
            let size = scalar_type.size() as usize;
            bytes[offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
            true
        });
        ensure!(
            all_fit && scalars.next().is_none(),
            Binding,
            "uniform `{name}` has type {ty}, which cannot hold [{}]",
            self.first_scalars()
        );
        Ok(true)
    }

    fn first_scalars(&self) -> String {
        let shown: Vec<String> = self
            .scalars
            .iter()
            .take(16)
            .map(Scalar::to_string)
            .collect();
        shown.join(", ")
    }
}
