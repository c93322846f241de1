//! Runs the shader of a block in each way, and compares each number with the bytes at its offset.

use super::source::{Use, Way};
use super::types::{Layout, Leaf, Member, Rules, Type};
use crate::cell::{Fault, Outcome};
use rhi::{Binding, BufferUsage, ComputePass, ComputePipeline, Rhi, Shader};
use rhi_shader::{Scalar, ScalarType};

/// A block as the CPU lays it out.
pub struct Expected {
    usage: Use,
    members: Vec<Member>,
    leaves: Vec<Leaf>,
    /// The bytes that are bound.
    size: usize,
    /// The length of the open array, or 0 if there is none.
    open_len: usize,
}

/// What one dispatch left behind.
struct Results {
    seen: Vec<u64>,
    block: Vec<u8>,
}

impl Expected {
    pub fn new(usage: Use, rules: Rules, members: Vec<Member>) -> Self {
        let leaves = Layout::of_members(&members, rules, false).leaves;
        let ends = leaves.iter().map(|leaf| leaf.bytes().end);
        // No more is bound than has to be.
        let mut size = ends.max().expect("a block has members");
        let mut open_len = 0;
        if let Some(last) = members.last().filter(|last| last.is_open)
            && let Type::Array { len, .. } = last.ty
        {
            // An element counts only if its padding is bound too.
            let array = last.ty.layout(rules, last.is_row_major);
            let start = leaves[leaves.len() - array.leaves.len()].offset;
            size = start + array.size;
            open_len = len;
        }
        Self {
            usage,
            members,
            leaves,
            size,
            open_len,
        }
    }

    pub fn check(&self, rhi: &Rhi, shader: &Shader) -> Outcome {
        let pipeline = rhi.new_compute_pipeline(shader)?;
        let before = self.random_bytes(1);
        let written = self.random_bytes(2);
        for way in Way::ALL {
            let results = self.dispatch(rhi, &pipeline, way, &before, &written)?;
            for (position, &leaf) in self.leaves.iter().enumerate() {
                let is_skipped = way == Way::Variable && position % 2 == 1;
                let is_written = self.usage == Use::Write && !is_skipped;
                let expected = bits(if is_written { &written } else { &before }, leaf);
                let mut actual = results.seen[position];
                if self.usage == Use::Write {
                    actual = bits(&results.block, leaf);
                    // Any bits but 0 stand for true.
                    if leaf.scalar == ScalarType::Bool {
                        actual = actual.min(1);
                    }
                }
                if actual != expected {
                    let Leaf { scalar, offset } = leaf;
                    return Err(Fault::Wrong(format!(
                        "{way:?}: the {scalar} at byte {offset} is {actual:#x}, not {expected:#x}"
                    )));
                }
            }
            let len = results.seen[self.leaves.len()];
            if len != self.open_len as u64 {
                return Err(Fault::Wrong(format!(
                    "the length is {len}, not {}",
                    self.open_len
                )));
            }
        }
        Ok(())
    }

    /// Fills the block, padding too, with bytes that make only normal floats.
    fn random_bytes(&self, seed: u64) -> Vec<u8> {
        const SIGN: u8 = 0x80;
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = Vec::new();
        for _ in 0..self.size {
            bytes.push(random.u8(0x10..0x70) | (random.u8(..) & SIGN));
        }
        for leaf in &self.leaves {
            if leaf.scalar == ScalarType::Bool {
                bytes[leaf.bytes()].copy_from_slice(&random.u32(0..2).to_le_bytes());
            }
        }
        bytes
    }

    fn dispatch(
        &self,
        rhi: &Rhi,
        pipeline: &ComputePipeline,
        way: Way,
        before: &[u8],
        written: &[u8],
    ) -> rhi::Result<Results> {
        let mut given = vec![(way as u64) << u32::BITS];
        given.extend(self.leaves.iter().map(|&leaf| bits(written, leaf)));
        let seen = rhi.new_buffer_with(BufferUsage::STORAGE, &vec![0u64; given.len()])?;
        let given = rhi.new_buffer_with(BufferUsage::STORAGE, &given)?;
        let block = rhi.new_buffer_with(BufferUsage::STORAGE | BufferUsage::UNIFORM, before)?;
        let mut bindings = vec![Binding::buffer(0, &given), Binding::buffer(1, &seen)];
        if matches!(self.usage, Use::Uniform | Use::Read | Use::Write) {
            bindings.push(Binding::buffer(2, &block));
        }
        let bindings = rhi.new_shader_resource_bindings(bindings)?;

        let mut frame = rhi.begin_offscreen_frame()?;
        let mut pass = frame.compute_pass();
        pass.set_pipeline(pipeline).set_shader_resources(&bindings);
        if self.usage == Use::PushConstants {
            pass.set_push_constant_bytes(before);
        } else if self.usage == Use::LooseUniforms {
            self.set_loose_uniforms(&mut pass, before);
        }
        pass.dispatch(1, 1, 1)?;
        drop(pass);
        let seen = frame.read_back_buffer(&seen, ..)?;
        let block = frame.read_back_buffer(&block, ..)?;
        frame.end()?;
        Ok(Results {
            seen: seen.wait()?,
            block: block.wait()?,
        })
    }

    fn set_loose_uniforms(&self, pass: &mut ComputePass<'_>, bytes: &[u8]) {
        let mut leaves = self.leaves.iter();
        for (position, member) in self.members.iter().enumerate() {
            let count = member.ty.layout(Rules::Scalar, false).leaves.len();
            let value = |&leaf: &Leaf| Scalar::from_bits(bits(bytes, leaf), leaf.scalar);
            let values: Vec<Scalar> = leaves.by_ref().take(count).map(value).collect();
            pass.set_uniform(&format!("m{position}"), &values[..]);
        }
    }
}

fn bits(bytes: &[u8], leaf: Leaf) -> u64 {
    let mut padded = [0; 8];
    padded[..leaf.bytes().len()].copy_from_slice(&bytes[leaf.bytes()]);
    u64::from_le_bytes(padded)
}
