//! The types of the values in a shader, and their layout in a block.

use std::fmt;

/// The type of one number in a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ScalarType {
    /// A truth value. Blocks store it as a 32-bit unsigned integer.
    Bool,
    /// A signed integer of this many bits.
    Int(u32),
    /// An unsigned integer of this many bits.
    Uint(u32),
    /// A float of this many bits.
    Float(u32),
}

impl ScalarType {
    /// Bytes that one value takes in a block.
    pub fn size(self) -> u32 {
        self.bits() / 8
    }

    fn bits(self) -> u32 {
        match self {
            Self::Bool => 32,
            Self::Int(bits) | Self::Uint(bits) | Self::Float(bits) => bits,
        }
    }
}

/// Shows the GLSL name.
impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Numeric::vector(*self, 1).to_string())
    }
}

/// One number given to a shader. It converts to the shader's type wherever that can hold it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// An integer of any width and sign.
    Int(i128),
    /// A float of any width.
    Float(f64),
}

impl Scalar {
    /// The value's bit pattern as a `ty`, or `None` if it is a float where an integer is wanted, or out of range.
    #[doc(hidden)]
    pub fn to_bits(self, ty: ScalarType) -> Option<u64> {
        match (self, ty) {
            (Self::Bool(value), _) => Self::Int(value.into()).to_bits(ty),
            (Self::Int(value), ScalarType::Float(_)) => Self::Float(value as f64).to_bits(ty),
            (Self::Int(value), ScalarType::Bool) => Some((value != 0).into()),
            (Self::Int(value), ScalarType::Uint(bits @ 1..=64)) => {
                (value >> bits == 0).then_some(value as u64)
            }
            (Self::Int(value), ScalarType::Int(bits @ 1..=64)) => {
                matches!(value >> (bits - 1), 0 | -1)
                    .then_some(value as u64 & u64::MAX >> (64 - bits))
            }
            (Self::Float(value), ScalarType::Float(16)) => {
                Some(half::f16::from_f64(value).to_bits().into())
            }
            (Self::Float(value), ScalarType::Float(32)) => Some((value as f32).to_bits().into()),
            (Self::Float(value), ScalarType::Float(64)) => Some(value.to_bits()),
            _ => None,
        }
    }

    /// The value of a `ty` with this bit pattern.
    #[doc(hidden)]
    pub fn from_bits(bits: u64, ty: ScalarType) -> Self {
        let unused = 64 - ty.bits().clamp(1, 64);
        match ty {
            ScalarType::Bool => Self::Bool(bits != 0),
            ScalarType::Int(_) => Self::Int(((bits << unused) as i64 >> unused).into()),
            ScalarType::Uint(_) => Self::Int((bits << unused >> unused).into()),
            ScalarType::Float(16) => Self::Float(half::f16::from_bits(bits as u16).into()),
            ScalarType::Float(32) => Self::Float(f32::from_bits(bits as u32).into()),
            ScalarType::Float(_) => Self::Float(f64::from_bits(bits)),
        }
    }
}

macro_rules! scalar_from {
    ($($variant:ident: $($ty:ty),+;)+) => {$($(
        impl From<$ty> for Scalar {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)+};
}
scalar_from! { Bool: bool; Int: i8, u8, i16, u16, i32, u32, i64, u64; Float: f32, f64; }

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// A scalar, vector or matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Numeric {
    /// The type of each number.
    pub scalar: ScalarType,
    /// Components of a vector, or rows of a matrix.
    pub rows: u32,
    /// Columns of a matrix; otherwise 1.
    pub columns: u32,
    /// Bytes between a matrix's columns, or between its rows if it is row-major.
    pub matrix_stride: u32,
    /// Whether a matrix is stored row by row.
    pub row_major: bool,
}

impl Numeric {
    /// A vector, or a scalar if `rows` is 1.
    #[doc(hidden)]
    pub const fn vector(scalar: ScalarType, rows: u32) -> Self {
        Self {
            scalar,
            rows,
            columns: 1,
            matrix_stride: 0,
            row_major: false,
        }
    }

    /// The offset of each number, column by column.
    #[doc(hidden)]
    pub fn offsets(self) -> impl Iterator<Item = u64> {
        let (size, stride) = (u64::from(self.scalar.size()), u64::from(self.matrix_stride));
        let (row_step, column_step) = if self.row_major {
            (stride, size)
        } else {
            (size, stride)
        };
        (0..u64::from(self.columns)).flat_map(move |column| {
            (0..u64::from(self.rows)).map(move |row| column * column_step + row * row_step)
        })
    }
}

/// Shows the GLSL name.
impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scalar, prefix) = match self.scalar {
            ScalarType::Bool => ("bool".into(), "b".into()),
            ScalarType::Int(32) => ("int".into(), "i".into()),
            ScalarType::Uint(32) => ("uint".into(), "u".into()),
            ScalarType::Float(32) => ("float".into(), String::new()),
            ScalarType::Float(64) => ("double".into(), "d".into()),
            ScalarType::Int(bits) => (format!("int{bits}_t"), format!("i{bits}")),
            ScalarType::Uint(bits) => (format!("uint{bits}_t"), format!("u{bits}")),
            ScalarType::Float(bits) => (format!("float{bits}_t"), format!("f{bits}")),
        };
        match (self.columns, self.rows) {
            (1, 1) => f.write_str(&scalar),
            (1, rows) => write!(f, "{prefix}vec{rows}"),
            (columns, rows) if columns == rows => write!(f, "{prefix}mat{rows}"),
            (columns, rows) => write!(f, "{prefix}mat{columns}x{rows}"),
        }
    }
}

/// The type of a value in a shader, with its layout if it is in a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataType {
    /// A scalar, vector or matrix.
    Numeric(Numeric),
    /// An array.
    #[non_exhaustive]
    Array {
        /// The type of each element.
        element: Box<DataType>,
        /// The number of elements, or `None` if the bound buffer decides it.
        len: Option<u32>,
        /// Bytes between elements.
        stride: u32,
    },
    /// A structure.
    #[non_exhaustive]
    Struct {
        /// Its members, in the order of declaration.
        members: Vec<Member>,
    },
}

/// A member of a block or structure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Member {
    /// Empty if the shader has no debug names.
    pub name: String,
    /// Bytes from the start of the block or structure.
    pub offset: u32,
    /// The member's type.
    pub ty: DataType,
}

impl DataType {
    /// Bytes up to the end of the last number. An array without a length counts as one element.
    pub fn size(&self) -> u64 {
        match self {
            Self::Numeric(numeric) => {
                numeric.offsets().max().unwrap_or(0) + u64::from(numeric.scalar.size())
            }
            Self::Array {
                element,
                len,
                stride,
            } => (u64::from(len.unwrap_or(1).saturating_sub(1)) * u64::from(*stride))
                .saturating_add(element.size()),
            Self::Struct { members } => members
                .iter()
                .map(|member| member.ty.size().saturating_add(member.offset.into()))
                .max()
                .unwrap_or(0),
        }
    }

    /// The offset and type of the part that a path such as `lights[2].color` names.
    pub fn find(&self, path: &str) -> Option<(u64, &DataType)> {
        let (offset, part, rest) = match self {
            _ if path.is_empty() => return Some((0, self)),
            Self::Numeric(_) => return None,
            Self::Array {
                element,
                len,
                stride,
            } => {
                let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
                let index = index
                    .parse::<u32>()
                    .ok()
                    .filter(|&index| len.is_none_or(|len| index < len))?;
                (u64::from(index) * u64::from(*stride), &**element, rest)
            }
            // WGSL compilers wrap a block's structure in another, with one nameless member.
            Self::Struct { members } if matches!(&members[..], [only] if only.name.is_empty()) => {
                (members[0].offset.into(), &members[0].ty, path)
            }
            Self::Struct { members } => {
                let path = path.strip_prefix('.').unwrap_or(path);
                let (name, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
                let member = members.iter().find(|member| member.name == name)?;
                (member.offset.into(), &member.ty, rest)
            }
        };
        part.find(rest)
            .map(|(inner, ty)| (offset.saturating_add(inner), ty))
    }

    /// Calls `visit` with the offset and type of each number, in the order of declaration, until it returns false.
    /// Says whether it reached the end.
    #[doc(hidden)]
    pub fn visit_scalars(&self, base: u64, visit: &mut dyn FnMut(u64, ScalarType) -> bool) -> bool {
        match self {
            Self::Numeric(numeric) => numeric
                .offsets()
                .all(|offset| visit(base + offset, numeric.scalar)),
            Self::Array {
                element,
                len,
                stride,
            } => (0..u64::from(len.unwrap_or(0)))
                .all(|index| element.visit_scalars(base + index * u64::from(*stride), visit)),
            Self::Struct { members } => members.iter().all(|member| {
                member
                    .ty
                    .visit_scalars(base + u64::from(member.offset), visit)
            }),
        }
    }
}

/// Shows the GLSL name, with `struct` for any structure.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut ty, mut lengths) = (self, String::new());
        while let Self::Array { element, len, .. } = ty {
            lengths += &len.map_or("[]".into(), |len| format!("[{len}]"));
            ty = element;
        }
        match ty {
            Self::Numeric(numeric) => write!(f, "{numeric}{lengths}"),
            _ => write!(f, "struct{lengths}"),
        }
    }
}
