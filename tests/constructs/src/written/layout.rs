//! The layout that a text gives a block, and its comparison with the reflection.

use naga::{ArraySize, TypeInner};
use rhi_shader::DataType;
use rhi_translate::words::MEMBER_NAME;

const WORD_SIZE: u64 = 4;

pub enum Layout {
    /// Scalars of `width` bytes, in `columns` vectors that are `stride` bytes apart.
    Numbers {
        width: u64,
        rows: u64,
        columns: u64,
        stride: u64,
    },
    Array {
        element: Box<Layout>,
        /// `None` if it is open.
        len: Option<u64>,
        stride: u64,
    },
    Struct(Vec<Field>),
}

pub struct Field {
    pub name: String,
    pub offset: u64,
    pub layout: Layout,
}

/// The bytes of one scalar.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Span {
    offset: u64,
    width: u64,
}

impl Layout {
    pub fn vector(width: u64, rows: u64) -> Self {
        Self::Numbers {
            width,
            rows,
            columns: 1,
            stride: 0,
        }
    }

    pub fn of_naga(module: &naga::Module, ty: naga::Handle<naga::Type>) -> Self {
        match module.types[ty].inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
                Self::vector(scalar.width.into(), 1)
            }
            TypeInner::Vector { size, scalar } => Self::vector(scalar.width.into(), size as u64),
            TypeInner::Matrix {
                columns,
                rows,
                scalar,
            } => Self::Numbers {
                width: scalar.width.into(),
                rows: rows as u64,
                columns: columns as u64,
                stride: u64::from(scalar.width) * (rows as u64).next_power_of_two(),
            },
            TypeInner::Array { base, size, stride } => Self::Array {
                element: Box::new(Self::of_naga(module, base)),
                len: match size {
                    ArraySize::Constant(len) => Some(len.get().into()),
                    _ => None,
                },
                stride: stride.into(),
            },
            TypeInner::Struct { ref members, .. } => {
                let field = |member: &naga::StructMember| Field {
                    name: member.name.clone().unwrap_or_default(),
                    offset: member.offset.into(),
                    layout: Self::of_naga(module, member.ty),
                };
                Self::Struct(members.iter().map(field).collect())
            }
            ref other => unreachable!("a block cannot hold {other:?}"),
        }
    }

    /// Says how this differs from the reflection, if it does.
    pub fn compare(&self, reflected: &DataType) -> Result<(), String> {
        if let Self::Struct(fields) = self
            && fields
                .iter()
                .all(|field| field.name.starts_with(MEMBER_NAME))
        {
            // The shader works out its own addresses, which the runs on devices check.
            let size = self.size_of_words();
            let size = size.ok_or("the words are not next to each other")?;
            if size < reflected.size() {
                return Err(format!("the words end after {size} bytes"));
            }
            return Ok(());
        }

        let mut actual = Vec::new();
        self.list_spans(0, &mut actual);
        let mut expected = Vec::new();
        list_reflected_spans(reflected, 0, &mut expected);
        for (actual, expected) in actual.iter().zip(&expected) {
            if actual != expected {
                return Err(format!("the text has {actual:?} for {expected:?}"));
            }
        }
        if actual.len() != expected.len() {
            return Err("the text has another number of scalars".into());
        }
        Ok(())
    }

    /// Gives the size, if this is all words with nothing between them. An open array has no end.
    fn size_of_words(&self) -> Option<u64> {
        match self {
            Self::Numbers {
                width,
                rows,
                columns,
                ..
            } => (*width == WORD_SIZE && *columns == 1).then_some(WORD_SIZE * rows),
            Self::Array {
                element,
                len,
                stride,
            } => {
                let size = len.map_or(u64::MAX, |len| len * stride);
                (element.size_of_words()? == *stride).then_some(size)
            }
            Self::Struct(fields) => {
                let mut end = 0u64;
                for field in fields {
                    if field.offset != end {
                        return None;
                    }
                    end = end.saturating_add(field.layout.size_of_words()?);
                }
                Some(end)
            }
        }
    }

    fn list_spans(&self, base: u64, spans: &mut Vec<Span>) {
        match *self {
            Self::Numbers {
                width,
                rows,
                columns,
                stride,
            } => {
                for column in 0..columns {
                    for row in 0..rows {
                        let offset = base + column * stride + row * width;
                        spans.push(Span { offset, width });
                    }
                }
            }
            Self::Array {
                ref element,
                len,
                stride,
            } => {
                for index in telling_indices(len) {
                    element.list_spans(base + index * stride, spans);
                }
            }
            Self::Struct(ref fields) => {
                for field in fields {
                    field.layout.list_spans(base + field.offset, spans);
                }
            }
        }
    }
}

/// The first and last index of an array, which show its stride and its length.
fn telling_indices(len: Option<u64>) -> Vec<u64> {
    match len {
        // A short array may stand for a vector.
        Some(len @ ..=4) => (0..len).collect(),
        Some(len) => vec![0, len - 1],
        None => vec![0, 1],
    }
}

fn list_reflected_spans(ty: &DataType, base: u64, spans: &mut Vec<Span>) {
    match ty {
        DataType::Numeric(numeric) => {
            let width = numeric.scalar.size().into();
            for offset in numeric.offsets() {
                let offset = base + offset;
                spans.push(Span { offset, width });
            }
        }
        DataType::Array {
            element,
            len,
            stride,
            ..
        } => {
            for index in telling_indices(len.map(u64::from)) {
                list_reflected_spans(element, base + index * u64::from(*stride), spans);
            }
        }
        DataType::Struct { members, .. } => {
            for member in members {
                list_reflected_spans(&member.ty, base + u64::from(member.offset), spans);
            }
        }
        _ => unreachable!("a block has no other types"),
    }
}
