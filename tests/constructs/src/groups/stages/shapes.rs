//! The types and qualifiers of what passes between stages.

/// The type of one number.
#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Float,
    Int,
    Uint,
    Float16,
    Int16,
    Uint16,
    Double,
    Int64,
    Uint64,
}

impl Number {
    fn scalar_name(self) -> &'static str {
        match self {
            Self::Float => "float",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Float16 => "float16_t",
            Self::Int16 => "int16_t",
            Self::Uint16 => "uint16_t",
            Self::Double => "double",
            Self::Int64 => "int64_t",
            Self::Uint64 => "uint64_t",
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Float => "",
            Self::Int => "i",
            Self::Uint => "u",
            Self::Float16 => "f16",
            Self::Int16 => "i16",
            Self::Uint16 => "u16",
            Self::Double => "d",
            Self::Int64 => "i64",
            Self::Uint64 => "u64",
        }
    }

    /// Turns a small whole `float` into this type, in a way that takes its sign or all its width.
    pub fn encode(self, value: &str) -> String {
        let name = self.scalar_name();
        match self {
            Self::Float | Self::Float16 => format!("{name}({value})"),
            Self::Int | Self::Int16 => format!("{name}(-({value}))"),
            Self::Uint => format!("uint({value}) + 0xf0000000u"),
            Self::Uint16 => format!("uint16_t(uint({value}) + 0xf000u)"),
            Self::Double => format!("double({value}) + 1099511627776.0lf"),
            Self::Int64 => format!("int64_t({value}) * -4294967299l"),
            Self::Uint64 => format!("uint64_t({value}) * 4294967299ul"),
        }
    }

    /// Undoes [`Self::encode`].
    pub fn decode(self, value: &str) -> String {
        match self {
            Self::Float | Self::Float16 => format!("float({value})"),
            Self::Int | Self::Int16 => format!("-float({value})"),
            Self::Uint => format!("float({value} - 0xf0000000u)"),
            Self::Uint16 => format!("float(uint({value}) - 0xf000u)"),
            Self::Double => format!("float({value} - 1099511627776.0lf)"),
            Self::Int64 => format!("float(int(-{value}) + int(-{value} >> 32)) / 4.0"),
            Self::Uint64 => format!("float(uint({value}) + uint({value} >> 32)) / 4.0"),
        }
    }
}

#[derive(Clone)]
pub enum Type {
    Vector {
        number: Number,
        len: u32,
    },
    Matrix {
        number: Number,
        columns: u32,
        rows: u32,
    },
    Array {
        element: Box<Type>,
        len: u32,
    },
    Struct {
        name: &'static str,
        members: Vec<Type>,
    },
    Block {
        name: &'static str,
        members: Vec<Qualified>,
    },
}

/// A variable, or a member of a block.
#[derive(Clone)]
pub struct Qualified {
    pub qualifiers: String,
    pub ty: Type,
}

/// One number within a variable.
#[derive(Clone)]
pub struct Scalar {
    /// What follows the variable's name to reach it. Each index is followed by `#`, for a term to be added.
    pub path: String,
    pub number: Number,
    pub is_flat: bool,
    pub is_in_perspective: bool,
}

impl Type {
    fn array(self, len: u32) -> Self {
        Self::Array {
            element: Box::new(self),
            len,
        }
    }

    fn with(self, qualifiers: &str) -> Qualified {
        Qualified {
            qualifiers: qualifiers.into(),
            ty: self,
        }
    }

    fn at(self, location: u32, qualifiers: &str) -> Qualified {
        self.with(&format!("layout(location = {location}) {qualifiers}"))
    }

    fn at_component(self, location: u32, component: u32, qualifiers: &str) -> Qualified {
        self.with(&format!(
            "layout(location = {location}, component = {component}) {qualifiers}"
        ))
    }

    /// Declares `name` to have this type.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Vector { number, len: 1 } => format!("{} {name}", number.scalar_name()),
            Self::Vector { number, len } => format!("{}vec{len} {name}", number.prefix()),
            Self::Matrix {
                number,
                columns,
                rows,
            } => format!("{}mat{columns}x{rows} {name}", number.prefix()),
            Self::Array { element, len } => element.declare(&format!("{name}[{len}]")),
            Self::Struct {
                name: structure, ..
            } => format!("{structure} {name}"),
            Self::Block {
                name: block,
                members,
            } => {
                let mut body = String::new();
                for (position, Qualified { qualifiers, ty }) in members.iter().enumerate() {
                    body += &format!("{qualifiers} {}; ", ty.declare(&format!("m{position}")));
                }
                format!("{block} {{ {body}}} {name}")
            }
        }
    }

    /// Defines the structures within it, innermost first.
    pub fn definitions(&self) -> String {
        match self {
            Self::Vector { .. } | Self::Matrix { .. } => String::new(),
            Self::Array { element, .. } => element.definitions(),
            Self::Block { members, .. } => members
                .iter()
                .map(|member| member.ty.definitions())
                .collect(),
            Self::Struct { name, members } => {
                let inner: String = members.iter().map(Self::definitions).collect();
                let mut body = String::new();
                for (position, member) in members.iter().enumerate() {
                    body += &format!("{}; ", member.declare(&format!("m{position}")));
                }
                format!("{inner}struct {name} {{ {body}}};\n")
            }
        }
    }

    pub fn is_block(&self) -> bool {
        match self {
            Self::Array { element, .. } => element.is_block(),
            _ => matches!(self, Self::Block { .. }),
        }
    }

    /// Lists its numbers. `path` leads to it, and `qualifiers` are those of everything around it.
    pub fn scalars(&self, path: &str, qualifiers: &str) -> Vec<Scalar> {
        let mut scalars = Vec::new();
        match *self {
            Self::Vector { number, len: 1 } => scalars.push(Scalar {
                path: path.into(),
                number,
                is_flat: qualifiers.contains("flat"),
                is_in_perspective: !qualifiers.contains("noperspective"),
            }),
            Self::Vector { number, len } => {
                return vector(number, 1).array(len).scalars(path, qualifiers);
            }
            Self::Matrix {
                number,
                columns,
                rows,
            } => {
                return vector(number, rows)
                    .array(columns)
                    .scalars(path, qualifiers);
            }
            Self::Array { ref element, len } => {
                for index in 0..len {
                    scalars.extend(element.scalars(&format!("{path}[{index}#]"), qualifiers));
                }
            }
            Self::Struct { ref members, .. } => {
                for (position, member) in members.iter().enumerate() {
                    scalars.extend(member.scalars(&format!("{path}.m{position}"), qualifiers));
                }
            }
            Self::Block { ref members, .. } => {
                for (position, member) in members.iter().enumerate() {
                    let qualifiers = format!("{qualifiers} {}", member.qualifiers);
                    scalars.extend(
                        member
                            .ty
                            .scalars(&format!("{path}.m{position}"), &qualifiers),
                    );
                }
            }
        }
        scalars
    }
}

fn vector(number: Number, len: u32) -> Type {
    Type::Vector { number, len }
}

fn floats(len: u32) -> Type {
    vector(Number::Float, len)
}

fn matrix(columns: u32, rows: u32) -> Type {
    Type::Matrix {
        number: Number::Float,
        columns,
        rows,
    }
}

fn block(name: &'static str, members: Vec<Qualified>) -> Type {
    Type::Block { name, members }
}

/// The variables that one cell passes on.
pub struct Shape {
    pub name: &'static str,
    pub variables: Vec<Qualified>,
}

/// A scalar and each vector, two locations apart.
fn each_length(number: Number, first_location: u32, qualifiers: &str) -> Vec<Qualified> {
    let variable = |len| vector(number, len).at(first_location + 2 * (len - 1), qualifiers);
    (1..=4).map(variable).collect()
}

pub fn all() -> Vec<Shape> {
    use Number::{Double, Float, Float16, Int, Int16, Int64, Uint, Uint16, Uint64};
    let inner = Type::Struct {
        name: "Inner",
        members: vec![floats(2), floats(1).array(2)],
    };
    let outer = Type::Struct {
        name: "Outer",
        members: vec![floats(3), inner.clone(), matrix(2, 2)],
    };
    let mixed = vec![
        floats(2).with(""),
        vector(Int, 1).with("flat"),
        floats(3).with("flat"),
        floats(1).with("centroid"),
    ];
    let double_matrix = Type::Matrix {
        number: Double,
        columns: 2,
        rows: 3,
    };

    let mut shapes = Vec::new();
    let mut add = |name, variables| shapes.push(Shape { name, variables });
    add("float", each_length(Float, 0, ""));
    add(
        "integer",
        [each_length(Int, 0, "flat"), each_length(Uint, 1, "flat")].concat(),
    );
    add(
        "float16",
        [each_length(Float16, 0, ""), each_length(Float16, 1, "flat")].concat(),
    );
    add(
        "integer16",
        [
            each_length(Int16, 0, "flat"),
            each_length(Uint16, 1, "flat"),
        ]
        .concat(),
    );
    add(
        "block16",
        vec![
            block(
                "Narrow",
                vec![
                    vector(Float16, 2).array(2).with(""),
                    vector(Int16, 3).with("flat"),
                ],
            )
            .at(0, ""),
        ],
    );
    add("double", each_length(Double, 0, "flat"));
    add("int64", each_length(Int64, 0, "flat"));
    add("uint64", each_length(Uint64, 0, "flat"));
    add(
        "double_composites",
        vec![
            vector(Double, 4).array(2).at(0, "flat"),
            double_matrix.at(4, "flat"),
            floats(1).at(8, ""),
        ],
    );
    add(
        "flat",
        [
            each_length(Float, 0, "flat"),
            each_length(Float, 1, "flat centroid"),
        ]
        .concat(),
    );
    add(
        "noperspective",
        [
            each_length(Float, 0, "noperspective"),
            each_length(Float, 1, "noperspective centroid"),
        ]
        .concat(),
    );
    add(
        "centroid_invariant",
        [
            each_length(Float, 0, "centroid"),
            each_length(Float, 1, "invariant"),
        ]
        .concat(),
    );
    add(
        "sample",
        [
            each_length(Float, 0, "sample"),
            each_length(Float, 1, "flat sample"),
        ]
        .concat(),
    );
    add(
        "square_matrices",
        vec![
            matrix(2, 2).at(0, ""),
            matrix(3, 3).at(2, "flat"),
            matrix(4, 4).at(5, ""),
        ],
    );
    add(
        "wide_matrices",
        vec![
            matrix(3, 2).at(0, ""),
            matrix(4, 2).at(3, "flat"),
            matrix(4, 3).at(7, ""),
        ],
    );
    add(
        "tall_matrices",
        vec![
            matrix(2, 3).at(0, ""),
            matrix(2, 4).at(2, "flat"),
            matrix(3, 4).at(4, ""),
        ],
    );
    add(
        "arrays",
        vec![
            floats(1).array(3).at(0, ""),
            vector(Int, 3).array(2).at(3, "flat"),
            matrix(2, 2).array(2).at(5, ""),
        ],
    );
    add(
        "arrays_of_arrays",
        vec![floats(2).array(3).array(2).at(1, "")],
    );
    add(
        "structure",
        vec![
            Type::Struct {
                name: "Pair",
                members: vec![floats(2), vector(Uint, 1)],
            }
            .at(1, "flat"),
        ],
    );
    add("nested_structures", vec![outer.clone().at(0, "")]);
    add("array_of_structures", vec![inner.array(2).at(2, "")]);
    add(
        "block",
        vec![block("Mixed", mixed.clone()).at(1, ""), floats(2).at(0, "")],
    );
    add(
        "block_of_composites",
        vec![
            block(
                "Deep",
                vec![outer.with(""), floats(2).array(2).with("flat")],
            )
            .at(0, ""),
        ],
    );
    add(
        "block_with_locations",
        vec![
            block(
                "Placed",
                vec![
                    floats(2).at(4, ""),
                    floats(3).at(0, "flat"),
                    floats(1).array(2).at(2, ""),
                ],
            )
            .with(""),
            floats(4).at(1, ""),
        ],
    );
    add(
        "array_of_blocks",
        vec![
            block("Plain", vec![floats(2).with(""), floats(3).with("")])
                .array(3)
                .at(0, ""),
        ],
    );
    add(
        "array_of_mixed_blocks",
        vec![block("Mixed", mixed).array(2).at(1, "")],
    );
    add(
        "array_of_noperspective_blocks",
        vec![
            block(
                "Linear",
                vec![floats(2).with(""), floats(1).with("noperspective")],
            )
            .array(2)
            .at(0, ""),
        ],
    );
    add(
        "component",
        vec![
            floats(1).at_component(0, 0, ""),
            floats(2).at_component(0, 1, ""),
            floats(1).at_component(0, 3, ""),
            vector(Int, 2).at_component(1, 0, "flat"),
            vector(Int, 1).at_component(1, 3, "flat"),
            floats(2).at_component(2, 2, "flat"),
        ],
    );
    add(
        "component_arrays",
        vec![
            floats(3).array(2).at_component(0, 0, ""),
            floats(1).array(2).at_component(0, 3, ""),
        ],
    );
    add(
        "component_members",
        vec![
            block(
                "Packed",
                vec![
                    floats(1).at_component(0, 0, ""),
                    floats(3).at_component(0, 1, ""),
                ],
            )
            .with(""),
        ],
    );
    shapes
}
