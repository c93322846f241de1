//! Loose uniforms and transient blocks: values that are set on a pass and captured by each draw or dispatch.

use super::staging::Staging;
use crate::backend::SetId;
use crate::device::Device;
use crate::pipeline::{Pipeline, SetLayout, UniformBlock};
use crate::{Result, Scalar, bail, ensure};
use smallvec::SmallVec;
use std::sync::Arc;

/// A value for a loose uniform: a number, or an array or slice of values. Matrices go column by column.
pub trait UniformValue {
    /// Calls `visit` with each number, in order.
    fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar));
}

macro_rules! scalar_values {
    ($($ty:ty),*) => {$(
        impl UniformValue for $ty {
            fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar)) {
                visit((*self).into());
            }
        }
    )*};
}
scalar_values!(bool, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, Scalar);

impl<T: UniformValue> UniformValue for [T] {
    fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar)) {
        self.iter()
            .for_each(|element| element.for_each_scalar(visit));
    }
}

impl<T: UniformValue, const N: usize> UniformValue for [T; N] {
    fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar)) {
        self[..].for_each_scalar(visit);
    }
}

impl<T: UniformValue + ?Sized> UniformValue for &T {
    fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar)) {
        (**self).for_each_scalar(visit);
    }
}

/// A loose uniform's numbers, or a transient block's bytes.
#[derive(Default)]
struct Value {
    name: String,
    is_block: bool,
    scalars: Vec<Scalar>,
    bytes: Vec<u8>,
    /// Whether it was set since the last draw or dispatch.
    is_fresh: bool,
}

#[derive(Default)]
pub(super) struct Uniforms {
    /// In the order last set, since `lights` and `lights[1]` overlap.
    values: Vec<Value>,
    spare: Vec<Value>,
    /// The current pipeline's blocks, one after another.
    image: Vec<u8>,
    /// The set and offsets at which `image` is staged, unless it has changed since.
    staged: Option<(SetId, SmallVec<[u32; 4]>)>,
}

impl Uniforms {
    fn entry(&mut self, name: &str, is_block: bool) -> &mut Value {
        let known = self
            .values
            .iter()
            .position(|value| value.name == name && value.is_block == is_block);
        let mut value = known
            .map(|index| self.values.remove(index))
            .or_else(|| self.spare.pop())
            .unwrap_or_default();
        name.clone_into(&mut value.name);
        value.scalars.clear();
        value.bytes.clear();
        (value.is_block, value.is_fresh, self.staged) = (is_block, true, None);
        self.values.push_mut(value)
    }

    pub fn set(&mut self, name: &str, value: &dyn UniformValue) {
        let scalars = &mut self.entry(name, false).scalars;
        value.for_each_scalar(&mut |scalar| scalars.push(scalar));
    }

    pub fn set_block(&mut self, name: &str, bytes: &[u8]) {
        self.entry(name, true).bytes.extend_from_slice(bytes);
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

    /// Are there values that the next draw or dispatch has to check?
    #[inline]
    pub fn has_fresh_values(&self) -> bool {
        self.values.last().is_some_and(|value| value.is_fresh)
    }

    /// Brings the image up to date. A value that was set for an earlier pipeline may be unknown to this one.
    pub fn update(&mut self, device: &Device, pipeline: &Pipeline) -> Result<()> {
        let (interface, rebuilt) = (&pipeline.recipe.interface, self.image.is_empty());
        if rebuilt {
            for (block, range) in block_ranges(device, pipeline) {
                self.image.resize(range.start, 0);
                self.image.extend(&block.block.initial_data);
                self.image.resize(range.end, 0);
            }
        }
        for index in 0..self.values.len() {
            let value = &mut self.values[index];
            let is_fresh = std::mem::take(&mut value.is_fresh);
            if !is_fresh && !rebuilt {
                continue;
            }
            let mut written = block_ranges(device, pipeline)
                .map(|(block, range)| value.write(block, &mut self.image[range]));
            let outcome = written.try_fold(false, |known, found| Ok(known | found?)).and_then(|known| {
                let is_unused = || interface.unused_blocks.iter().any(|block| block.is_named(&value.name));
                let what = if value.is_block { "transient uniform block" } else { "loose uniform" };
                ensure!(
                    known || !is_fresh || is_unused(),
                    Binding,
                    "{} has no {what} `{}`; check its spelling, and that the shader declares it",
                    pipeline.name(),
                    value.name
                );
                Ok(())
            });
            if outcome.is_err() {
                drop(written);
                self.spare.push(self.values.remove(index));
                self.invalidate();
                return outcome;
            }
        }
        for variable in interface
            .uniform_blocks
            .iter()
            .filter(|_| rebuilt)
            .filter_map(|block| block.transient.as_ref())
        {
            if !self
                .values
                .iter()
                .any(|value| value.is_block && variable.is_named(&value.name))
            {
                self.invalidate();
                bail!(
                    Binding,
                    "{variable} is transient and has no contents; give them with `set_uniform_block`"
                );
            }
        }
        Ok(())
    }

    /// The set and the dynamic offsets at which the GPU finds the current values.
    pub fn stage(
        &mut self,
        pipeline: &Pipeline,
        layout: &Arc<SetLayout>,
        staging: &mut Staging,
    ) -> Result<(SetId, &[u32])> {
        let device = &pipeline.slot.device;
        if self.staged.is_none() {
            self.update(device, pipeline)?;
            let piece = staging.gather(device, &self.image, alignment(device))?;
            let base = piece.dynamic_offset(staging);
            let offsets = block_ranges(device, pipeline)
                .map(|(_, range)| base + range.start as u32)
                .collect();
            self.staged = Some((staging.set(&piece, layout)?, offsets));
        }
        Ok(self
            .staged
            .as_ref()
            .map(|(set, offsets)| (*set, &offsets[..]))
            .expect("it was just staged"))
    }
}

fn alignment(device: &Device) -> usize {
    device.capabilities.limits.uniform_buffer_alignment.max(16) as usize
}

/// Where each block lies in the image.
fn block_ranges<'p>(
    device: &Device,
    pipeline: &'p Pipeline,
) -> impl Iterator<Item = (&'p UniformBlock, std::ops::Range<usize>)> + use<'p> {
    let alignment = alignment(device);
    pipeline
        .recipe
        .interface
        .uniform_blocks
        .iter()
        .scan(0usize, move |end, block| {
            let start = end.next_multiple_of(alignment);
            *end = start + block.entry.padded_size.next_multiple_of(16) as usize;
            Some((block, start..*end))
        })
}

impl Value {
    /// Writes itself to a block's bytes if it belongs there, and says whether it did.
    fn write(&self, block: &UniformBlock, bytes: &mut [u8]) -> Result<bool> {
        let name = &self.name;
        if let Some(variable) = &block.transient {
            if !self.is_block || !variable.is_named(name) {
                return Ok(false);
            }
            let (needed, given) = (block.entry.min_size as usize, self.bytes.len());
            ensure!(
                given >= needed,
                Binding,
                "block `{name}` needs {needed} bytes, and {given} were given"
            );
            bytes[..needed].copy_from_slice(&self.bytes[..needed]);
            return Ok(true);
        }
        let found = block
            .block
            .ty
            .find(name)
            .filter(|_| !self.is_block && !name.is_empty());
        let Some((offset, ty)) = found else {
            return Ok(false);
        };
        let mut scalars = self.scalars.iter();
        let fits = ty.visit_scalars(offset, &mut |offset, ty| {
            let (start, size) = (offset as usize, ty.size() as usize);
            let bits = scalars.next().and_then(|scalar| scalar.to_bits(ty));
            bits.map(|bits| bytes[start..start + size].copy_from_slice(&bits.to_le_bytes()[..size]))
                .is_some()
        });
        let shown = || {
            self.scalars
                .iter()
                .take(16)
                .map(Scalar::to_string)
                .collect::<Vec<_>>()
                .join(", ")
        };
        ensure!(
            fits && scalars.next().is_none(),
            Binding,
            "uniform `{name}` has type {ty}, which cannot hold [{}]",
            shown()
        );
        Ok(true)
    }
}
