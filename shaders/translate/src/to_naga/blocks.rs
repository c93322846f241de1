//! Turns the blocks whose layouts naga would refuse or misread into arrays of words; see `crate::words`.
//!
//! naga keeps only the layout that WGSL gives a type with no attributes. Its WGSL drops offsets,
//! its Metal drops the strides of arrays, and it has no other matrices or alignments at all. The
//! same blocks are rewritten for every target, so that a run on one API tests the others too.

use super::copies::{self, Assignment, Place};
use super::inspect::part_types;
use crate::Refusal;
use crate::words::{self, Block, BlockKind, Plan};
use naga::proc::Layouter;
use naga::{AddressSpace, Handle, TypeInner};
use rhi_shader::spirv::{Index, Module};
use rhi_shader::{DataType, Member, Numeric, Target};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};

/// Arrays and structures in a uniform block start at multiples of this, and own the bytes up to the next.
const UNIFORM_ALIGNMENT: u64 = 16;

/// Rewrites each block that needs it.
pub(super) fn rewrite(module: &mut Module, target: Target) -> Result<(), Refusal> {
    let original = module.clone();
    let index = Index::new(&original);
    let mut plans = Vec::new();
    let mut push_constants = None;
    for block in words::blocks(&index) {
        let survey = Survey::of(&block);
        if Target::WGPU.into_iter().all(|target| survey.suits(target)) {
            continue;
        }
        let plan = Plan::new(&index, &block);
        // One atomic word makes all of them atomic, which is worth avoiding.
        let is_cheap = plan.as_ref().is_ok_and(|plan| !plan.has_atomics);
        if !is_cheap && survey.suits(target) {
            continue;
        }
        plans.push(plan?);
        if block.kind == BlockKind::PushConstants {
            push_constants = Some(block.variable);
        }
    }
    words::rewrite(module, &index, &plans);
    if let Some(variable) = push_constants {
        spell_out_push_constants(module, variable);
    }
    words::remove_needless_layouts(module);
    Ok(())
}

/// Returns whether naga would write a block of a module from WGSL in another layout. Such a module
/// has to go by way of its SPIR-V, in which blocks can be rewritten.
pub(super) fn misreads_wgsl(spirv: &Module, target: Target) -> bool {
    let blocks = words::blocks(&Index::new(spirv));
    blocks.iter().any(|block| {
        let survey = Survey::of(block);
        match target {
            Target::WebGpu => survey.has_gaps || survey.has_padded_arrays,
            // Here an array is padded only by the end of its structure, which naga does write.
            Target::Metal => survey.has_crowded_vectors,
            Target::Direct3d12 => survey.packs_otherwise_in_hlsl,
            _ => false,
        }
    })
}

/// Returns whether `@size` or `@align` lengthens the block of a buffer in a text of WGSL. Given that
/// text, wgpu would ask for more bytes than the reflection knows of.
pub(super) fn pads_end_of_buffer(wgsl: &str) -> bool {
    // Parsing takes long, and few texts have either attribute.
    let mut attributes = wgsl.split('@').map(str::trim_start);
    if !attributes.any(|rest| rest.starts_with("size") || rest.starts_with("align")) {
        return false;
    }
    let Ok(module) = naga::front::wgsl::parse_str(wgsl) else {
        return false;
    };
    let mut layouter = Layouter::default();
    if layouter.update(module.to_ctx()).is_err() {
        return false;
    }
    module.global_variables.iter().any(|(_, global)| {
        let plain_size = size_without_end_padding(&module, &layouter, global.ty);
        let bound_size = match global.space {
            AddressSpace::Uniform => plain_size.next_multiple_of(UNIFORM_ALIGNMENT as u32),
            AddressSpace::Storage { .. } => plain_size,
            _ => return false,
        };
        layouter[global.ty].size > bound_size
    })
}

fn size_without_end_padding(
    module: &naga::Module,
    layouter: &Layouter,
    ty: Handle<naga::Type>,
) -> u32 {
    if let TypeInner::Struct { members, .. } = &module.types[ty].inner
        && let Some(last) = members.last()
    {
        let end = last.offset + size_without_end_padding(module, layouter, last.ty);
        return layouter[ty].alignment.round_up(end);
    }
    layouter[ty].size
}

/// The size and alignment that naga gives a type.
#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    alignment: u64,
}

/// How a block's layout differs from those that naga keeps.
struct Survey {
    kind: BlockKind,
    /// Whether naga's own types cannot describe it.
    is_foreign: bool,
    /// Whether a member starts later than it has to.
    has_gaps: bool,
    has_padded_arrays: bool,
    /// Whether a member lies in the room that Metal gives to a vector of three before it.
    has_crowded_vectors: bool,
    /// Whether it has types that constant buffers pack in ways which naga does not always undo.
    packs_otherwise_in_hlsl: bool,
}

impl Survey {
    fn of(block: &Block) -> Self {
        let mut survey = Self {
            kind: block.kind,
            is_foreign: false,
            has_gaps: false,
            has_padded_arrays: false,
            has_crowded_vectors: false,
            packs_otherwise_in_hlsl: false,
        };
        survey.measure(&block.layout);
        survey
    }

    /// Returns whether the block keeps its layout on a target with no rewrite.
    fn suits(&self, target: Target) -> bool {
        let is_misread = match target {
            Target::WebGpu => self.has_padded_arrays || self.has_gaps,
            Target::Metal => self.has_padded_arrays || self.has_crowded_vectors,
            Target::Direct3d12 => self.packs_otherwise_in_hlsl,
            _ => false,
        };
        !self.is_foreign && !is_misread
    }

    fn measure(&mut self, ty: &DataType) -> Extent {
        match ty {
            DataType::Numeric(numeric) => self.measure_numeric(*numeric),
            DataType::Array {
                element,
                len,
                stride,
                ..
            } => self.measure_array(element, len.unwrap_or(1), u64::from(*stride)),
            DataType::Struct { members, .. } => self.measure_struct(members),
            _ => unreachable!("a block has no other types"),
        }
    }

    fn measure_numeric(&mut self, numeric: Numeric) -> Extent {
        let width = u64::from(numeric.scalar.size());
        let alignment = width * u64::from(numeric.rows.next_power_of_two());
        let is_matrix = numeric.columns > 1;
        if self.kind == BlockKind::Uniform {
            self.packs_otherwise_in_hlsl |= width < 4 || (is_matrix && numeric.rows == 2);
        }
        if !is_matrix {
            let size = width * u64::from(numeric.rows);
            return Extent { size, alignment };
        }
        let has_other_stride = u64::from(numeric.matrix_stride) != alignment;
        self.is_foreign |= numeric.row_major || has_other_stride;
        let size = alignment * u64::from(numeric.columns);
        Extent { size, alignment }
    }

    fn measure_array(&mut self, element: &DataType, len: u32, stride: u64) -> Extent {
        let Extent { size, alignment } = self.measure(element);
        let is_allowed = match self.kind {
            BlockKind::Storage => true,
            BlockKind::Uniform => stride.is_multiple_of(UNIFORM_ALIGNMENT),
            BlockKind::PushConstants => false,
        };
        let fits = stride >= size && stride.is_multiple_of(alignment);
        self.is_foreign |= !is_allowed || !fits;
        self.has_padded_arrays |= stride != size.next_multiple_of(alignment);
        let size = stride * u64::from(len);
        Extent { size, alignment }
    }

    fn measure_struct(&mut self, members: &[Member]) -> Extent {
        let mut end = 0u64;
        let mut alignment = 1;
        for (position, member) in members.iter().enumerate() {
            let extent = self.measure(&member.ty);
            let offset = u64::from(member.offset);
            let fits = offset >= end && offset.is_multiple_of(extent.alignment);
            self.is_foreign |= !fits;
            self.has_gaps |= offset != end.next_multiple_of(extent.alignment);
            end = offset + extent.size;
            alignment = alignment.max(extent.alignment);

            let next = members.get(position + 1);
            let next_offset = next.map_or(u64::MAX, |next| next.offset.into());
            if let DataType::Numeric(numeric) = member.ty {
                // naga packs only those of up to 32 bits that touch the next member.
                let is_crowded = next_offset < end.next_multiple_of(extent.alignment);
                let is_packed = next_offset == end && numeric.scalar.size() <= 4;
                self.has_crowded_vectors |= is_crowded && !is_packed;
            } else if self.kind == BlockKind::Uniform {
                let is_crowded = next_offset < end.next_multiple_of(UNIFORM_ALIGNMENT);
                let is_aligned = offset.is_multiple_of(UNIFORM_ALIGNMENT);
                self.is_foreign |= is_crowded || !is_aligned;
            }
        }
        let size = end.next_multiple_of(alignment);
        Extent { size, alignment }
    }
}

/// wgpu's push constants hold no arrays. So they get a member for each word, and those are copied
/// into a private stand-in; see `copies`.
fn spell_out_push_constants(module: &mut Module, variable: u32) {
    let index = Index::new(module);
    let block = index.pointee(variable);
    let word_types = part_types(&index, index.operand(block, 0));

    copies::redeclare_privately(module, variable, block);
    let members = word_types.iter().copied().map(Operand::IdRef).collect();
    let flat_type = module.add_global(Op::TypeStruct, None, members);
    module.decorate(flat_type, Decoration::Block, None);
    let flat_variable = module.add_variable(StorageClass::PushConstant, flat_type);

    let mut assignments = Vec::new();
    for (position, ty) in (0..).zip(word_types) {
        let offset = Operand::LiteralBit32(4 * position);
        module.decorate_member(flat_type, position, Decoration::Offset, Some(offset));
        let operands = vec![
            Operand::IdRef(flat_type),
            Operand::LiteralBit32(position),
            format!("{}{position}", words::MEMBER_NAME).into(),
        ];
        let name = Instruction::new(Op::MemberName, None, None, operands);
        module.0.debug_names.push(name);
        assignments.push(Assignment {
            ty,
            from: Place::part(flat_variable, vec![position]),
            to: Place::part(variable, vec![0, position]),
        });
    }
    copies::insert(module, &assignments, &[]);
}
