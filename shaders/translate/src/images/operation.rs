//! An instruction on a texture, taken apart.

use super::Code;
use rhi_shader::spirv::{ImageOptions, Index, id_operand, literal_operand};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Dim, Op, StorageClass};

/// A variable that holds a texture, a sampler or both, or an element of an array of them.
#[derive(Clone, Copy, PartialEq)]
pub struct Handle {
    /// The variable.
    pub variable: u32,
    /// The index of the element.
    pub element: Option<u32>,
}

/// What an operation does.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Reads through a sampler.
    Sample,
    /// Reads one component of each of the four texels that a sampler would blend.
    Gather,
    /// Reads a texel of a sampled texture.
    Fetch,
    /// Reads a texel of a storage texture.
    Load,
    /// Writes one.
    Store,
    /// Points to one, for an atomic operation.
    Pointer,
    /// Gives the size, and then the number of any layers.
    Size,
    /// Gives the number of levels.
    Levels,
    /// Gives the number of samples.
    Samples,
    /// Gives the level that sampling would read, and the level of detail.
    LevelOfDetail,
}

/// What the type of a texture says.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Its dimensions.
    pub dim: Dim,
    /// Whether it has layers.
    pub is_array: bool,
    /// Whether it has several samples.
    pub is_multisampled: bool,
    /// Whether it is declared as holding depths.
    pub is_depth: bool,
    /// Whether it is for loads and stores.
    pub is_storage: bool,
    /// The type of one component of a texel.
    pub scalar_type: u32,
}

impl Shape {
    /// Whether it is a cube or an array of cubes.
    pub fn is_cube(self) -> bool {
        self.dim == Dim::DimCube
    }

    /// The number of components of a coordinate, without any layer.
    pub fn axes(self) -> usize {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }

    /// The number of components of its size, without any layers.
    pub fn size_axes(self) -> usize {
        if self.is_cube() { 2 } else { self.axes() }
    }
}

/// An instruction on a texture.
#[derive(Clone, Copy)]
pub struct Operation {
    /// What it does.
    pub kind: Kind,
    /// The type of its result, or 0 for a store.
    pub result_type: u32,
    /// Its texture.
    pub texture: Handle,
    /// The type of that texture.
    pub shape: Shape,
    /// Its sampler, if that is separate.
    pub sampler: Option<Handle>,
    /// The coordinate, followed by any layer or divisor.
    pub coordinate: Option<u32>,
    /// Whether the coordinate has a divisor.
    pub is_projected: bool,
    /// The depth that texels are compared with.
    pub reference: Option<u32>,
    /// The component of a gather, the texel of a store, the sample of a pointer, or the level of a size.
    pub argument: Option<u32>,
    /// Its optional operands.
    pub options: ImageOptions,
    /// Whether the instruction was one of which [`Index::needs_sampler_state`] holds.
    pub needs_sampler_state: bool,
}

fn kind_of(instruction: &Instruction) -> Option<Kind> {
    Some(match instruction.class.opcode {
        Op::ImageGather | Op::ImageDrefGather => Kind::Gather,
        Op::ImageFetch => Kind::Fetch,
        Op::ImageRead => Kind::Load,
        Op::ImageWrite => Kind::Store,
        Op::ImageTexelPointer => Kind::Pointer,
        Op::ImageQuerySize | Op::ImageQuerySizeLod => Kind::Size,
        Op::ImageQueryLevels => Kind::Levels,
        Op::ImageQuerySamples => Kind::Samples,
        Op::ImageQueryLod => Kind::LevelOfDetail,
        _ if instruction.class.opname.starts_with("ImageSample") => Kind::Sample,
        _ => return None,
    })
}

/// Follows a handle or a pointer back to its variable, or to the instruction that joins it with a sampler.
fn trace(index: &Index<'_>, mut id: u32) -> Option<Handle> {
    const MAX_STEPS: usize = 64;
    let mut element = None;
    for _ in 0..MAX_STEPS {
        let definition = index.definition(id)?;
        let class = Operand::from(StorageClass::UniformConstant);
        match definition.class.opcode {
            Op::Variable if definition.operands[0] != class => return None,
            Op::Variable | Op::SampledImage => {
                let variable = id;
                return Some(Handle { variable, element });
            }
            Op::Load | Op::CopyObject | Op::Image => {}
            Op::AccessChain | Op::InBoundsAccessChain if definition.operands.len() == 2 => {
                element = Some(id_operand(definition, 1));
            }
            _ => return None,
        }
        id = id_operand(definition, 0);
    }
    None
}

fn shape_of(index: &Index<'_>, variable: u32) -> Option<Shape> {
    let mut ty = index.innermost(index.pointee(variable));
    if index.opcode(ty) == Op::TypeSampledImage {
        ty = index.operand(ty, 0);
    }
    let image = index.definition(ty)?;
    let &Operand::Dim(dim) = image.operands.get(1)? else {
        return None;
    };
    Some(Shape {
        dim,
        is_depth: literal_operand(image, 2) == 1,
        is_array: literal_operand(image, 3) == 1,
        is_multisampled: literal_operand(image, 4) == 1,
        is_storage: literal_operand(image, 5) == 2,
        scalar_type: id_operand(image, 0),
    })
}

impl Operation {
    /// Takes an instruction apart, if it is on a texture whose variable can be found.
    pub fn of(index: &Index<'_>, instruction: &Instruction) -> Option<Self> {
        let kind = kind_of(instruction)?;
        let mut texture = trace(index, id_operand(instruction, 0))?;
        let mut sampler = None;
        if index.opcode(texture.variable) == Op::SampledImage {
            let joined = texture.variable;
            texture = trace(index, index.operand(joined, 0))?;
            sampler = Some(trace(index, index.operand(joined, 1))?);
        }
        // The texture may have been taken out of another pair.
        if index.opcode(texture.variable) == Op::SampledImage {
            texture = trace(index, index.operand(texture.variable, 0))?;
        }
        // A pair in one variable cannot be joined with a second sampler as it is.
        let ty = index.innermost(index.pointee(texture.variable));
        if sampler.is_some() && index.opcode(ty) == Op::TypeSampledImage {
            return None;
        }

        let name = instruction.class.opname;
        let operands = instruction.operands.iter().skip(1);
        let mut values = operands.map_while(Operand::id_ref_any);
        let mut take_if = |is_present| if is_present { values.next() } else { None };
        Some(Self {
            kind,
            result_type: instruction.result_type.unwrap_or(0),
            texture,
            shape: shape_of(index, texture.variable)?,
            sampler: sampler.filter(|_| kind.takes_sampler()),
            coordinate: take_if(kind != Kind::Size),
            is_projected: name.contains("Proj"),
            reference: take_if(name.contains("Dref")),
            argument: take_if(true),
            options: ImageOptions::of(instruction),
            needs_sampler_state: index.needs_sampler_state(instruction),
        })
    }

    /// An operation of another kind on the same texture, with no sampler and no operands yet.
    pub fn on_same_texture(&self, kind: Kind, result_type: u32) -> Self {
        Self {
            kind,
            result_type,
            texture: self.texture,
            shape: self.shape,
            sampler: None,
            coordinate: None,
            is_projected: false,
            reference: None,
            argument: None,
            options: ImageOptions::default(),
            needs_sampler_state: false,
        }
    }

    /// The ids of all the values that it takes.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        let options = &mut self.options;
        let single = [
            &mut self.texture.element,
            &mut self.coordinate,
            &mut self.reference,
            &mut self.argument,
            &mut options.bias,
            &mut options.level,
            &mut options.variable_offset,
            &mut options.sample,
        ];
        let sampler = self.sampler.as_mut();
        let sampler_element = sampler.and_then(|sampler| sampler.element.as_mut());
        let gradients = options.gradients.iter_mut().flatten();
        let values = single.into_iter().flatten();
        values.chain(sampler_element).chain(gradients)
    }

    /// Writes the instruction after the loads of its handles, and returns the id of its result.
    pub fn write(&self, code: &Code<'_>) -> u32 {
        let mut values = vec![self.write_handle(code)];
        values.extend(self.coordinate);
        values.extend(self.reference);
        values.extend(self.argument);
        let mut operands: Vec<Operand> = values.into_iter().map(Operand::IdRef).collect();
        operands.extend(self.options.operands());
        if self.kind == Kind::Store {
            code.statement(Op::ImageWrite, operands);
            return 0;
        }
        code.add(self.opcode(), self.result_type, operands)
    }

    /// Writes what the instruction takes first: a pointer, a texture, or a texture with its sampler.
    fn write_handle(&self, code: &Code<'_>) -> u32 {
        if self.kind == Kind::Pointer {
            return self.texture.pointer(code);
        }
        let ty = self.texture.ty(code);
        let loaded = self.texture.load(code);
        if let Some(sampler) = self.sampler {
            let joined = code.declare(Op::TypeSampledImage, None, vec![Operand::IdRef(ty)]);
            return code.apply(Op::SampledImage, joined, &[loaded, sampler.load(code)]);
        }
        if code.index.opcode(ty) == Op::TypeSampledImage && !self.kind.takes_sampler() {
            return code.apply(Op::Image, code.index.operand(ty, 0), &[loaded]);
        }
        loaded
    }

    fn opcode(&self) -> Op {
        let compares = self.reference.is_some();
        let is_explicit = self.options.level.is_some() || self.options.gradients.is_some();
        match self.kind {
            Kind::Sample => match (self.is_projected, compares, is_explicit) {
                (false, false, false) => Op::ImageSampleImplicitLod,
                (false, false, true) => Op::ImageSampleExplicitLod,
                (false, true, false) => Op::ImageSampleDrefImplicitLod,
                (false, true, true) => Op::ImageSampleDrefExplicitLod,
                (true, false, false) => Op::ImageSampleProjImplicitLod,
                (true, false, true) => Op::ImageSampleProjExplicitLod,
                (true, true, false) => Op::ImageSampleProjDrefImplicitLod,
                (true, true, true) => Op::ImageSampleProjDrefExplicitLod,
            },
            Kind::Gather if compares => Op::ImageDrefGather,
            Kind::Gather => Op::ImageGather,
            Kind::Fetch => Op::ImageFetch,
            Kind::Load => Op::ImageRead,
            Kind::Store => Op::ImageWrite,
            Kind::Pointer => Op::ImageTexelPointer,
            Kind::Size if self.argument.is_some() => Op::ImageQuerySizeLod,
            Kind::Size => Op::ImageQuerySize,
            Kind::Levels => Op::ImageQueryLevels,
            Kind::Samples => Op::ImageQuerySamples,
            Kind::LevelOfDetail => Op::ImageQueryLod,
        }
    }
}

impl Kind {
    /// Whether it goes through a sampler.
    pub fn takes_sampler(self) -> bool {
        matches!(self, Self::Sample | Self::Gather | Self::LevelOfDetail)
    }
}

impl Handle {
    fn ty(self, code: &Code<'_>) -> u32 {
        code.index.innermost(code.index.pointee(self.variable))
    }

    fn pointer(self, code: &Code<'_>) -> u32 {
        let Some(element) = self.element else {
            return self.variable;
        };
        let class = StorageClass::UniformConstant.into();
        let operands = vec![class, Operand::IdRef(self.ty(code))];
        let pointer_type = code.declare(Op::TypePointer, None, operands);
        code.apply(Op::AccessChain, pointer_type, &[self.variable, element])
    }

    fn load(self, code: &Code<'_>) -> u32 {
        code.apply(Op::Load, self.ty(code), &[self.pointer(code)])
    }
}
