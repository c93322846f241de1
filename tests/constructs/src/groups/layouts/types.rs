//! The types of a block's members, and the offsets that each set of rules gives them.

use rhi_shader::ScalarType;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    Std140,
    /// These are WGSL's too.
    Std430,
    Scalar,
}

impl Rules {
    pub const ALL: [Self; 3] = [Self::Std140, Self::Std430, Self::Scalar];

    pub fn name(self) -> &'static str {
        match self {
            Self::Std140 => "std140",
            Self::Std430 => "std430",
            Self::Scalar => "scalar",
        }
    }

    /// The least alignment of a matrix, an array or a structure.
    fn least_alignment(self) -> usize {
        if self == Self::Std140 { 16 } else { 1 }
    }
}

#[derive(Clone)]
pub enum Type {
    /// A scalar has a length of 1.
    Vector {
        scalar: ScalarType,
        len: usize,
    },
    Matrix {
        scalar: ScalarType,
        columns: usize,
        rows: usize,
    },
    Array {
        element: Box<Type>,
        len: usize,
    },
    Struct {
        name: &'static str,
        members: Vec<Member>,
    },
}

/// A member of a block or structure, which is named for its position.
#[derive(Clone)]
pub struct Member {
    pub ty: Type,
    /// In GLSL only a block's own members can say this, and it then holds for all that is in them.
    pub is_row_major: bool,
    /// GLSL's `offset`.
    pub offset: Option<usize>,
    /// GLSL's `align`, or WGSL's `@align`.
    pub align: Option<usize>,
    /// WGSL's `@size`.
    pub size: Option<usize>,
    /// Whether this is an array that is declared with no length.
    pub is_open: bool,
}

impl From<Type> for Member {
    fn from(ty: Type) -> Self {
        Self {
            ty,
            is_row_major: false,
            offset: None,
            align: None,
            size: None,
            is_open: false,
        }
    }
}

/// One number in a block.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub scalar: ScalarType,
    pub offset: usize,
}

impl Leaf {
    pub fn bytes(self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.scalar.size() as usize
    }
}

/// A type that has been laid out.
pub struct Layout {
    pub size: usize,
    pub alignment: usize,
    /// In the order of declaration, and matrices column by column.
    pub leaves: Vec<Leaf>,
}

impl Layout {
    fn of_vector(scalar: ScalarType, len: usize, rules: Rules) -> Self {
        let width = scalar.size() as usize;
        let leaf = |position| Leaf {
            scalar,
            offset: position * width,
        };
        let aligned_len = match rules {
            Rules::Scalar => 1,
            _ => len.next_power_of_two(),
        };
        Self {
            size: width * len,
            alignment: width * aligned_len,
            leaves: (0..len).map(leaf).collect(),
        }
    }

    pub fn of_members(members: &[Member], rules: Rules, is_row_major: bool) -> Self {
        let mut whole = Self {
            size: 0,
            alignment: rules.least_alignment(),
            leaves: Vec::new(),
        };
        for member in members {
            let layout = member.ty.layout(rules, is_row_major || member.is_row_major);
            let alignment = layout.alignment.max(member.align.unwrap_or(1));
            let offset = member
                .offset
                .unwrap_or(whole.size)
                .next_multiple_of(alignment);
            whole.add_leaves(&layout, offset);
            whole.size = offset + member.size.unwrap_or(layout.size);
            whole.alignment = whole.alignment.max(alignment);
        }
        if rules != Rules::Scalar {
            whole.size = whole.size.next_multiple_of(whole.alignment);
        }
        whole
    }

    fn repeat(&self, count: usize, rules: Rules) -> Self {
        let alignment = self.alignment.max(rules.least_alignment());
        let stride = self.size.next_multiple_of(alignment);
        let last_size = if rules == Rules::Scalar {
            self.size
        } else {
            stride
        };
        let mut whole = Self {
            size: stride * (count - 1) + last_size,
            alignment,
            leaves: Vec::new(),
        };
        for position in 0..count {
            whole.add_leaves(self, position * stride);
        }
        whole
    }

    fn add_leaves(&mut self, part: &Self, offset: usize) {
        for leaf in &part.leaves {
            let offset = offset + leaf.offset;
            self.leaves.push(Leaf { offset, ..*leaf });
        }
    }
}

impl Type {
    pub fn array(self, len: usize) -> Self {
        let element = Box::new(self);
        Self::Array { element, len }
    }

    pub fn layout(&self, rules: Rules, is_row_major: bool) -> Layout {
        match *self {
            Self::Vector { scalar, len } => Layout::of_vector(scalar, len, rules),
            Self::Matrix {
                scalar,
                columns,
                rows,
            } if is_row_major => {
                let mut layout = Layout::of_vector(scalar, columns, rules).repeat(rows, rules);
                let by_rows = std::mem::take(&mut layout.leaves);
                for column in 0..columns {
                    layout
                        .leaves
                        .extend(by_rows.iter().skip(column).step_by(columns));
                }
                layout
            }
            Self::Matrix {
                scalar,
                columns,
                rows,
            } => Layout::of_vector(scalar, rows, rules).repeat(columns, rules),
            Self::Array { ref element, len } => {
                element.layout(rules, is_row_major).repeat(len, rules)
            }
            Self::Struct { ref members, .. } => Layout::of_members(members, rules, is_row_major),
        }
    }

    /// Calls `visit` with each type that this is made of, and then with this.
    pub fn visit(&self, visit: &mut dyn FnMut(&Self)) {
        match self {
            Self::Array { element, .. } => element.visit(visit),
            Self::Struct { members, .. } => {
                for member in members {
                    member.ty.visit(visit);
                }
            }
            _ => {}
        }
        visit(self);
    }
}
