//! Translates SPIR-V's types into those of reflection.

use super::{Index, id_operand, ids, literal_operand};
use crate::{
    DataType, Member, Numeric, Result, SampleType, ScalarType, TextureKind, TextureType, bail,
    ensure,
};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};

/// Bounds on the tree of one type, far above real use. Nested structures could otherwise grow it exponentially.
const MAX_DEPTH: u32 = 64;
const MAX_NODES: u32 = 65_536;

/// Pairs each variant of `ImageFormat` with the string after it.
macro_rules! image_formats {
    ($($format:ident $name:literal)*) => { &[$((ImageFormat::$format, $name)),*] };
}

/// The GLSL qualifier of each storage texture format.
const IMAGE_FORMATS: &[(ImageFormat, &str)] = image_formats! {
    R8 "r8" R8Snorm "r8_snorm" R8ui "r8ui" R8i "r8i"
    Rg8 "rg8" Rg8Snorm "rg8_snorm" Rg8ui "rg8ui" Rg8i "rg8i"
    Rgba8 "rgba8" Rgba8Snorm "rgba8_snorm" Rgba8ui "rgba8ui" Rgba8i "rgba8i"
    R16 "r16" R16Snorm "r16_snorm" R16ui "r16ui" R16i "r16i" R16f "r16f"
    Rg16 "rg16" Rg16Snorm "rg16_snorm" Rg16ui "rg16ui" Rg16i "rg16i" Rg16f "rg16f"
    Rgba16 "rgba16" Rgba16Snorm "rgba16_snorm" Rgba16ui "rgba16ui" Rgba16i "rgba16i" Rgba16f "rgba16f"
    R32ui "r32ui" R32i "r32i" R32f "r32f"
    Rg32ui "rg32ui" Rg32i "rg32i" Rg32f "rg32f"
    Rgba32ui "rgba32ui" Rgba32i "rgba32i" Rgba32f "rgba32f"
    Rgb10A2 "rgb10_a2" Rgb10a2ui "rgb10_a2ui" R11fG11fB10f "r11f_g11f_b10f"
    R64ui "r64ui" R64i "r64i"
};

/// The format that a GLSL qualifier such as `rgba8` names, or `Unknown`.
pub(super) fn image_format(qualifier: &str) -> ImageFormat {
    match IMAGE_FORMATS.iter().find(|&&(_, name)| name == qualifier) {
        Some(&(format, _)) => format,
        None => ImageFormat::Unknown,
    }
}

/// The GLSL qualifier of a format. `Unknown` has none.
fn format_qualifier(wanted: ImageFormat) -> Option<&'static str> {
    let (_, name) = IMAGE_FORMATS
        .iter()
        .find(|&&(format, _)| format == wanted)?;
    Some(name)
}

/// An `OpTypeImage`, as reflection sees it.
pub(super) struct ImageType {
    pub texture: TextureType,
    /// Whether the image is for loads and stores, and not for sampling.
    pub is_storage: bool,
}

impl Index<'_> {
    /// The scalar that the type `ty` is, if it is one.
    pub fn scalar_type(&self, ty: u32) -> Option<ScalarType> {
        let definition = self.definition(ty)?;
        let width = literal_operand(definition, 0);
        let is_signed = literal_operand(definition, 1) != 0;
        match (definition.class.opcode, width) {
            (Op::TypeBool, _) => Some(ScalarType::Bool),
            (Op::TypeInt, 8 | 16 | 32 | 64) if is_signed => Some(ScalarType::Int(width)),
            (Op::TypeInt, 8 | 16 | 32 | 64) => Some(ScalarType::Uint(width)),
            (Op::TypeFloat, 16 | 32 | 64) => Some(ScalarType::Float(width)),
            _ => None,
        }
    }

    /// The scalar, vector or matrix that the type `ty` is, if it is one.
    pub fn numeric(&self, ty: u32) -> Option<Numeric> {
        let definition = self.definition(ty)?;
        let part = id_operand(definition, 0);
        let count = literal_operand(definition, 1);
        match (definition.class.opcode, count) {
            (Op::TypeVector, 2..=4) => Some(Numeric::vector(self.scalar_type(part)?, count)),
            (Op::TypeMatrix, 2..=4) if self.opcode(part) == Op::TypeVector => {
                let column = self.numeric(part)?;
                Some(Numeric {
                    columns: count,
                    ..column
                })
            }
            _ => Some(Numeric::vector(self.scalar_type(ty)?, 1)),
        }
    }

    /// Whether `ty` is a pointer that holds a buffer's address.
    pub fn is_address_type(&self, ty: u32) -> bool {
        let class = StorageClass::PhysicalStorageBuffer.into();
        self.definition(ty).is_some_and(|definition| {
            definition.class.opcode == Op::TypePointer && definition.operands[0] == class
        })
    }

    /// Whether a type is an array whose length is a specialization constant.
    pub fn has_specialized_length(&self, ty: u32) -> bool {
        self.opcode(ty) == Op::TypeArray && self.opcode(self.operand(ty, 1)) != Op::Constant
    }

    /// The length of the array type `ty`.
    pub fn array_len(&self, ty: u32) -> Result<u32> {
        // A larger bit pattern may be that of a negative length.
        const MAX_LEN: u64 = i32::MAX as u64;
        match self.bits(self.operand(ty, 1)) {
            Some(len @ 1..=MAX_LEN) => Ok(len as u32),
            _ => bail!(Shader, "the length of an array is not a positive constant"),
        }
    }

    /// The type `ty`, with its layout.
    pub fn data_type(&self, ty: u32) -> Result<DataType> {
        let mut builder = DataTypeBuilder {
            index: self,
            node_count: 0,
        };
        builder.build(ty, MatrixLayout::default(), 0)
    }

    /// The types of the members of `ty`. There are none unless it is a structure.
    pub fn members(&self, ty: u32) -> impl Iterator<Item = u32> {
        let structure = self
            .definition(ty)
            .filter(|definition| definition.class.opcode == Op::TypeStruct);
        structure.into_iter().flat_map(ids)
    }

    /// Describes the image type `ty`.
    pub(super) fn image_type(&self, ty: u32) -> Result<ImageType> {
        use Operand::{IdRef, LiteralBit32 as Literal};
        let operands = self
            .definition(ty)
            .map(|definition| &definition.operands[..]);
        let Some(
            &[
                IdRef(texel),
                Operand::Dim(dim),
                Literal(depth),
                Literal(arrayed),
                Literal(multisampled),
                Literal(sampled),
                Operand::ImageFormat(format),
                ..,
            ],
        ) = operands
        else {
            bail!(Shader, "the SPIR-V has a damaged image type");
        };
        let sample_type = match self.scalar_type(texel) {
            Some(ScalarType::Int(_)) => SampleType::Int,
            Some(ScalarType::Uint(_)) => SampleType::Uint,
            _ => SampleType::Float,
        };
        let texture = TextureType {
            kind: texture_kind(dim, arrayed != 0)?,
            sample_type,
            multisampled: multisampled == 1,
            depth: depth == 1,
            format_qualifier: format_qualifier(format),
        };
        // SPIR-V has 1 here for an image that is sampled, and 2 for one that is not.
        let is_storage = sampled == 2;
        Ok(ImageType {
            texture,
            is_storage,
        })
    }
}

fn texture_kind(dim: Dim, is_array: bool) -> Result<TextureKind> {
    match dim {
        Dim::Dim1D if is_array => Ok(TextureKind::D1Array),
        Dim::Dim1D => Ok(TextureKind::D1),
        Dim::Dim2D if is_array => Ok(TextureKind::D2Array),
        Dim::Dim2D => Ok(TextureKind::D2),
        Dim::Dim3D => Ok(TextureKind::D3),
        Dim::DimCube if is_array => Ok(TextureKind::CubeArray),
        Dim::DimCube => Ok(TextureKind::Cube),
        Dim::DimBuffer => Ok(TextureKind::Buffer),
        _ => bail!(
            Unsupported,
            "rectangle textures are not supported; use a `sampler2D`"
        ),
    }
}

/// How matrices are stored. SPIR-V states this on a member, from where it applies through any arrays.
#[derive(Clone, Copy, Default)]
struct MatrixLayout {
    stride: u32,
    row_major: bool,
}

/// Builds the tree of one [`DataType`], within [`MAX_DEPTH`] and [`MAX_NODES`].
struct DataTypeBuilder<'a, 'm> {
    index: &'a Index<'m>,
    node_count: u32,
}

impl DataTypeBuilder<'_, '_> {
    fn build(&mut self, ty: u32, layout: MatrixLayout, depth: u32) -> Result<DataType> {
        self.node_count += 1;
        ensure!(
            depth <= MAX_DEPTH && self.node_count <= MAX_NODES,
            LimitExceeded,
            "a type nests deeper than {MAX_DEPTH} levels or has more than {MAX_NODES} members"
        );
        let opcode = self.index.opcode(ty);
        if let Some(mut numeric) = self.index.numeric(ty) {
            if opcode == Op::TypeMatrix {
                numeric.matrix_stride = layout.stride;
                numeric.row_major = layout.row_major;
            }
            return Ok(DataType::Numeric(numeric));
        }
        match opcode {
            Op::TypeArray | Op::TypeRuntimeArray => self.build_array(ty, layout, depth),
            Op::TypeStruct => self.build_struct(ty, depth),
            _ if self.index.is_address_type(ty) => {
                Ok(DataType::Numeric(Numeric::vector(ScalarType::Uint(64), 1)))
            }
            _ => bail!(
                Shader,
                "Op{opcode:?} cannot be part of a block or interface"
            ),
        }
    }

    fn build_array(&mut self, ty: u32, layout: MatrixLayout, depth: u32) -> Result<DataType> {
        let index = self.index;
        let element = self.build(index.operand(ty, 0), layout, depth + 1)?;
        let len = match index.opcode(ty) {
            Op::TypeArray => Some(index.array_len(ty)?),
            _ => None,
        };
        Ok(DataType::Array {
            element: Box::new(element),
            len,
            stride: index.number(ty, None, Decoration::ArrayStride).unwrap_or(0),
        })
    }

    fn build_struct(&mut self, ty: u32, depth: u32) -> Result<DataType> {
        let index = self.index;
        let mut members = Vec::new();
        for (position, member_type) in (0..).zip(index.members(ty)) {
            let member = Some(position);
            let layout = MatrixLayout {
                stride: index
                    .number(ty, member, Decoration::MatrixStride)
                    .unwrap_or(0),
                row_major: index.has(ty, member, Decoration::RowMajor),
            };
            members.push(Member {
                name: index.name(ty, member).into(),
                offset: index.number(ty, member, Decoration::Offset).unwrap_or(0),
                ty: self.build(member_type, layout, depth + 1)?,
            });
        }
        ensure!(
            !members.is_empty(),
            Shader,
            "a block or interface holds an empty structure"
        );
        Ok(DataType::Struct { members })
    }
}
