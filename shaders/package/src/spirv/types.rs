//! From SPIR-V types to ours.

use super::{Index, id_operand, ids, literal_operand};
use crate::{
    DataType, Member, Numeric, Result, SampleType, ScalarType, TextureKind, TextureType, bail,
    ensure, error,
};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Dim, ImageFormat, Op};

/// Bounds on the tree of one type, far above real use. Nested structures could otherwise grow it exponentially.
const MAX_DEPTH: u32 = 64;
const MAX_NODES: u32 = 65_536;

macro_rules! image_formats {
    ($($format:ident $name:literal)*) => { &[$((ImageFormat::$format, $name)),*] };
}

/// The GLSL qualifier of each storage texture format.
pub(super) const IMAGE_FORMATS: &[(ImageFormat, &str)] = image_formats! {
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

impl Index<'_> {
    /// The scalar that the type `ty` is, if it is one.
    pub fn scalar_type(&self, ty: u32) -> Option<ScalarType> {
        let definition = self.definition(ty)?;
        match (
            definition.class.opcode,
            literal_operand(definition, 0),
            literal_operand(definition, 1),
        ) {
            (Op::TypeBool, ..) => Some(ScalarType::Bool),
            (Op::TypeInt, bits @ (8 | 16 | 32 | 64), 0) => Some(ScalarType::Uint(bits)),
            (Op::TypeInt, bits @ (8 | 16 | 32 | 64), _) => Some(ScalarType::Int(bits)),
            (Op::TypeFloat, bits @ (16 | 32 | 64), _) => Some(ScalarType::Float(bits)),
            _ => None,
        }
    }

    /// The scalar, vector or matrix that the type `ty` is, if it is one.
    pub fn numeric(&self, ty: u32) -> Option<Numeric> {
        let definition = self.definition(ty)?;
        let (inner, count) = (id_operand(definition, 0), literal_operand(definition, 1));
        match (definition.class.opcode, count) {
            (Op::TypeVector, 2..=4) => Some(Numeric::vector(self.scalar_type(inner)?, count)),
            (Op::TypeMatrix, 2..=4) if self.opcode(inner) == Op::TypeVector => Some(Numeric {
                columns: count,
                ..self.numeric(inner)?
            }),
            _ => Some(Numeric::vector(self.scalar_type(ty)?, 1)),
        }
    }

    /// The length of the array type `ty`.
    pub fn array_len(&self, ty: u32) -> Result<u32> {
        let len = self
            .bits(self.operand(ty, 1))
            .and_then(|len| i32::try_from(len).ok())
            .filter(|&len| len > 0);
        len.map(i32::cast_unsigned)
            .ok_or_else(|| error!(Shader, "the length of an array is not a positive constant"))
    }

    /// The type `ty`, with its layout.
    pub fn data_type(&self, ty: u32) -> Result<DataType> {
        self.nested_type(ty, (0, false), 0, &mut 0)
    }

    fn nested_type(
        &self,
        ty: u32,
        matrix: (u32, bool),
        depth: u32,
        nodes: &mut u32,
    ) -> Result<DataType> {
        *nodes += 1;
        ensure!(
            depth <= MAX_DEPTH && *nodes <= MAX_NODES,
            LimitExceeded,
            "a type nests deeper than {MAX_DEPTH} levels or has more than {MAX_NODES} members"
        );
        Ok(match (self.opcode(ty), self.numeric(ty)) {
            (Op::TypeMatrix, Some(numeric)) => DataType::Numeric(Numeric {
                matrix_stride: matrix.0,
                row_major: matrix.1,
                ..numeric
            }),
            (_, Some(numeric)) => DataType::Numeric(numeric),
            (opcode @ (Op::TypeArray | Op::TypeRuntimeArray), _) => DataType::Array {
                element: Box::new(self.nested_type(
                    self.operand(ty, 0),
                    matrix,
                    depth + 1,
                    nodes,
                )?),
                len: (opcode == Op::TypeArray)
                    .then(|| self.array_len(ty))
                    .transpose()?,
                stride: self.number(ty, None, Decoration::ArrayStride).unwrap_or(0),
            },
            (Op::TypeStruct, _) => {
                let member = |(position, member_type): (u32, u32)| {
                    let number =
                        |decoration| self.number(ty, Some(position), decoration).unwrap_or(0);
                    let matrix = (
                        number(Decoration::MatrixStride),
                        self.has(ty, Some(position), Decoration::RowMajor),
                    );
                    Ok(Member {
                        name: self.name(ty, Some(position)).into(),
                        offset: number(Decoration::Offset),
                        ty: self.nested_type(member_type, matrix, depth + 1, nodes)?,
                    })
                };
                let members: Vec<Member> = (0..)
                    .zip(self.members(ty))
                    .map(member)
                    .collect::<Result<_>>()?;
                ensure!(
                    !members.is_empty(),
                    Shader,
                    "a block or interface holds an empty structure"
                );
                DataType::Struct { members }
            }
            (opcode, _) => bail!(
                Shader,
                "Op{opcode:?} cannot be part of a block or interface"
            ),
        })
    }

    /// The types of the members of `ty`; none unless it is a structure.
    pub fn members(&self, ty: u32) -> impl Iterator<Item = u32> {
        let structure = self
            .definition(ty)
            .filter(|definition| definition.class.opcode == Op::TypeStruct);
        structure.into_iter().flat_map(ids)
    }

    /// The image type `ty`, and whether it is for storage.
    pub(super) fn texture_type(&self, ty: u32) -> Result<(TextureType, bool)> {
        use Operand::{IdRef, LiteralBit32 as Literal};
        let operands = self
            .definition(ty)
            .map_or(&[][..], |definition| &definition.operands);
        let [
            IdRef(texel),
            Operand::Dim(dim),
            Literal(depth),
            Literal(arrayed),
            Literal(multisampled),
            rest @ ..,
        ] = operands
        else {
            bail!(Shader, "the SPIR-V has a damaged image type");
        };
        let kind = match (dim, arrayed) {
            (Dim::Dim1D, 0) => TextureKind::D1,
            (Dim::Dim1D, _) => TextureKind::D1Array,
            (Dim::Dim2D, 0) => TextureKind::D2,
            (Dim::Dim2D, _) => TextureKind::D2Array,
            (Dim::Dim3D, _) => TextureKind::D3,
            (Dim::DimCube, 0) => TextureKind::Cube,
            (Dim::DimCube, _) => TextureKind::CubeArray,
            _ => bail!(
                Unsupported,
                "buffer textures, rectangle textures and subpass inputs are not supported"
            ),
        };
        let sample_type = match self.scalar_type(*texel) {
            Some(ScalarType::Int(_)) => SampleType::Int,
            Some(ScalarType::Uint(_)) => SampleType::Uint,
            _ => SampleType::Float,
        };
        let format = IMAGE_FORMATS
            .iter()
            .find(|(format, _)| rest.contains(&Operand::ImageFormat(*format)));
        let format_qualifier = format.map(|&(_, name)| name);
        let texture = TextureType {
            kind,
            sample_type,
            multisampled: *multisampled == 1,
            depth: *depth == 1,
            format_qualifier,
        };
        Ok((texture, rest.first() == Some(&Literal(2))))
    }
}
