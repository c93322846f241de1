//! The types of the values in a shader, and their layout in a block.

use std::fmt;

/// The type of one number in a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ScalarType {
    /// A boolean. Blocks store it as a 32-bit unsigned integer.
    Bool,
    /// A signed integer of this many bits.
    Int(u32),
    /// An unsigned integer of this many bits.
    Uint(u32),
    /// A float of this many bits.
    Float(u32),
}

impl ScalarType {
    /// Returns the size in bytes of one value of this type in a block.
    pub fn size(self) -> u32 {
        self.bits() / 8
    }

    /// Bits that one value takes in a block.
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Bool => 32,
            Self::Int(bits) | Self::Uint(bits) | Self::Float(bits) => bits,
        }
    }
}

/// Shows the GLSL name.
impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match *self {
            Self::Bool => "bool".into(),
            Self::Int(32) => "int".into(),
            Self::Uint(32) => "uint".into(),
            Self::Float(32) => "float".into(),
            Self::Float(64) => "double".into(),
            Self::Int(bits) => format!("int{bits}_t"),
            Self::Uint(bits) => format!("uint{bits}_t"),
            Self::Float(bits) => format!("float{bits}_t"),
        };
        f.pad(&name)
    }
}

/// One number for a specialization constant or a loose uniform. It converts to the shader's type
/// wherever that type can hold it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A boolean.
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
            (Self::Int(value), ScalarType::Uint(width @ 1..=64)) => {
                let fits = value >> width == 0;
                fits.then_some(value as u64)
            }
            (Self::Int(value), ScalarType::Int(width @ 1..=64)) => {
                // The sign bit and all the bits above it have to agree.
                let fits = matches!(value >> (width - 1), 0 | -1);
                fits.then_some(truncate(value as u64, width))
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
        let width = ty.bits().clamp(1, 64);
        match ty {
            ScalarType::Bool => Self::Bool(bits != 0),
            ScalarType::Int(_) => Self::Int(sign_extend(bits, width).into()),
            ScalarType::Uint(_) => Self::Int(truncate(bits, width).into()),
            ScalarType::Float(16) => Self::Float(half::f16::from_bits(bits as u16).into()),
            ScalarType::Float(32) => Self::Float(f32::from_bits(bits as u32).into()),
            ScalarType::Float(_) => Self::Float(f64::from_bits(bits)),
        }
    }
}

/// Keeps the lowest `width` bits. The width is from 1 to 64.
pub(crate) fn truncate(bits: u64, width: u32) -> u64 {
    bits & (u64::MAX >> (64 - width))
}

/// Reads the lowest `width` bits as a signed integer. The width is from 1 to 64.
pub(crate) fn sign_extend(bits: u64, width: u32) -> i64 {
    let unused = 64 - width;
    ((bits << unused) as i64) >> unused
}

/// Implements `From` for each of the types, through one variant of [`Scalar`].
macro_rules! scalar_from {
    ($variant:ident: $($ty:ty),+) => {$(
        impl From<$ty> for Scalar {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}
scalar_from!(Bool: bool);
scalar_from!(Int: i8, u8, i16, u16, i32, u32, i64, u64);
scalar_from!(Float: f32, f64);

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// The type of a scalar, vector or matrix in a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Numeric {
    /// The type of each component.
    pub scalar: ScalarType,
    /// The number of components of a vector, or of rows of a matrix.
    pub rows: u32,
    /// The number of columns of a matrix; otherwise 1.
    pub columns: u32,
    /// The stride in bytes between a matrix's columns, or between its rows if it is row-major.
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
        let size = u64::from(self.scalar.size());
        let stride = u64::from(self.matrix_stride);
        let row_step = if self.row_major { stride } else { size };
        let column_step = if self.row_major { size } else { stride };
        (0..u64::from(self.columns)).flat_map(move |column| {
            (0..u64::from(self.rows)).map(move |row| column * column_step + row * row_step)
        })
    }
}

/// Shows the GLSL name.
impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.scalar {
            ScalarType::Bool => "b".into(),
            ScalarType::Int(32) => "i".into(),
            ScalarType::Uint(32) => "u".into(),
            ScalarType::Float(32) => String::new(),
            ScalarType::Float(64) => "d".into(),
            ScalarType::Int(bits) => format!("i{bits}"),
            ScalarType::Uint(bits) => format!("u{bits}"),
            ScalarType::Float(bits) => format!("f{bits}"),
        };
        match (self.columns, self.rows) {
            (1, 1) => write!(f, "{}", self.scalar),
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
    /// An array of a fixed or a runtime size.
    #[non_exhaustive]
    Array {
        /// The type of each element.
        element: Box<DataType>,
        /// The number of elements, or `None` if the bound buffer decides it.
        len: Option<u32>,
        /// The stride in bytes between the array's elements.
        stride: u32,
    },
    /// A structure, or the members of a block.
    #[non_exhaustive]
    Struct {
        /// The structure's members, in the order of declaration.
        members: Vec<Member>,
    },
}

/// A member of a block or structure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Member {
    /// The name of the member. It is empty if the shader has no debug names.
    pub name: String,
    /// The member's offset in bytes from the start of its block or structure.
    pub offset: u32,
    /// The member's type.
    pub ty: DataType,
}

impl Member {
    /// The only member of a structure.
    #[doc(hidden)]
    pub fn whole(name: &str, ty: DataType) -> Self {
        Self {
            name: name.into(),
            offset: 0,
            ty,
        }
    }
}

impl DataType {
    /// Returns the type's size in bytes, up to the end of its last number. An array without a
    /// length counts as one element.
    pub fn size(&self) -> u64 {
        match self {
            Self::Numeric(numeric) => {
                let last_offset = numeric.offsets().max().unwrap_or(0);
                last_offset + u64::from(numeric.scalar.size())
            }
            Self::Array {
                element,
                len,
                stride,
            } => {
                let last_index = len.unwrap_or(1).saturating_sub(1);
                let last_offset = u64::from(last_index) * u64::from(*stride);
                last_offset.saturating_add(element.size())
            }
            Self::Struct { members } => {
                let end = |member: &Member| member.ty.size().saturating_add(member.offset.into());
                members.iter().map(end).max().unwrap_or(0)
            }
        }
    }

    /// Returns the byte offset and the type of the part that a path such as `lights[2].color`
    /// names, if there is one.
    ///
    /// ```
    /// use rhi::Stage;
    ///
    /// let glsl = "struct Light { vec3 position; vec4 color; };
    ///     layout(std140) uniform Scene { Light lights[4]; };
    ///     out vec4 color;
    ///     void main() { color = lights[2].color; }";
    /// let shader = rhi::bake::glsl(Stage::Fragment, glsl)?;
    /// let reflection = shader.entry_points().next().unwrap();
    /// let scene = reflection.resources[0].kind.block().unwrap();
    ///
    /// let (offset, ty) = scene.ty.find("lights[2].color").unwrap();
    /// assert_eq!(offset, 80);
    /// assert_eq!(ty.to_string(), "vec4");
    /// # Ok::<(), rhi::Error>(())
    /// ```
    pub fn find(&self, path: &str) -> Option<(u64, &DataType)> {
        if path.is_empty() {
            return Some((0, self));
        }
        match self {
            Self::Numeric(_) => None,
            Self::Array {
                element,
                len,
                stride,
            } => {
                let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
                let index: u32 = index.parse().ok()?;
                if len.is_some_and(|len| index >= len) {
                    return None;
                }
                element.find_from(u64::from(index) * u64::from(*stride), rest)
            }
            Self::Struct { members } => {
                // WGSL compilers wrap a block's structure in another, with one nameless member.
                if let [only] = &members[..]
                    && only.name.is_empty()
                {
                    return only.ty.find_from(only.offset.into(), path);
                }
                let path = path.strip_prefix('.').unwrap_or(path);
                let name_end = path.find(['.', '[']).unwrap_or(path.len());
                let (name, rest) = path.split_at(name_end);
                let member = members.iter().find(|member| member.name == name)?;
                member.ty.find_from(member.offset.into(), rest)
            }
        }
    }

    /// Does what [`DataType::find`] does, for a value that starts at the offset `base`.
    fn find_from(&self, base: u64, path: &str) -> Option<(u64, &DataType)> {
        let (offset, ty) = self.find(path)?;
        Some((base.saturating_add(offset), ty))
    }

    /// Calls `visit` with the offset and type of each number, in the order of declaration, until it returns false.
    /// Returns whether it reached the end.
    #[doc(hidden)]
    pub fn visit_scalars(&self, base: u64, visit: &mut dyn FnMut(u64, ScalarType) -> bool) -> bool {
        match self {
            Self::Numeric(numeric) => {
                for offset in numeric.offsets() {
                    if !visit(base + offset, numeric.scalar) {
                        return false;
                    }
                }
            }
            Self::Array {
                element,
                len,
                stride,
            } => {
                for index in 0..u64::from(len.unwrap_or(0)) {
                    if !element.visit_scalars(base + index * u64::from(*stride), visit) {
                        return false;
                    }
                }
            }
            Self::Struct { members } => {
                for member in members {
                    if !member
                        .ty
                        .visit_scalars(base + u64::from(member.offset), visit)
                    {
                        return false;
                    }
                }
            }
        }
        true
    }
}

/// Shows the GLSL name, with `struct` for any structure.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut innermost = self;
        let mut lengths = String::new();
        while let Self::Array { element, len, .. } = innermost {
            match len {
                Some(len) => lengths += &format!("[{len}]"),
                None => lengths += "[]",
            }
            innermost = element;
        }
        match innermost {
            Self::Numeric(numeric) => write!(f, "{numeric}{lengths}"),
            _ => write!(f, "struct{lengths}"),
        }
    }
}
