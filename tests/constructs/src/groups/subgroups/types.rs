//! The types that subgroup operations take, and their arithmetic on the CPU.

use crate::groups::flow::kernel::Language;
use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bool,
    Int,
    Uint,
    Float,
}

/// A scalar or a vector. On the CPU an integer is extended to 64 bits, and any float is the bits of an `f32`.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
    pub len: usize,
}

pub const BOOL: Type = Type::new(Kind::Bool, 32, 1);
pub const UINT: Type = Type::new(Kind::Uint, 32, 1);
pub const MASK: Type = Type::new(Kind::Uint, 32, 4);

fn float(number: f32) -> u64 {
    // Adding zero makes a negative zero positive. A sum may have either sign.
    (number + 0.0).to_bits().into()
}

impl Type {
    pub const fn new(kind: Kind, bits: u32, len: usize) -> Self {
        Self { kind, bits, len }
    }

    pub fn name(self, language: Language) -> String {
        let Self { kind, bits, len } = self;
        let (letter, word) = match kind {
            Kind::Bool => ("b", "bool"),
            Kind::Int => ("i", "int"),
            Kind::Uint => ("u", "uint"),
            Kind::Float => ("f", "float"),
        };
        if language == Language::Wgsl {
            let scalar = match kind {
                Kind::Bool => word.into(),
                _ => format!("{letter}{bits}"),
            };
            return match len {
                1 => scalar,
                _ => format!("vec{len}<{scalar}>"),
            };
        }
        match (kind, bits, len) {
            (_, 32, 1) => word.into(),
            (Kind::Float, 32, _) => format!("vec{len}"),
            (_, 32, _) => format!("{letter}vec{len}"),
            (_, _, 1) => format!("{word}{bits}_t"),
            _ => format!("{letter}{bits}vec{len}"),
        }
    }

    /// The GLSL that lets a shader use the type in subgroup operations.
    pub fn extensions(self) -> String {
        let word = match self.kind {
            _ if self.bits == 32 => return String::new(),
            Kind::Float => format!("float{}", self.bits),
            _ => format!("int{}", self.bits),
        };
        let mut text =
            format!("#extension GL_EXT_shader_explicit_arithmetic_types_{word} : require\n");
        if word != "float64" {
            text += &format!("#extension GL_EXT_shader_subgroup_extended_types_{word} : require\n");
        }
        text
    }

    fn is_long_integer(self) -> bool {
        self.bits == 64 && self.kind != Kind::Float
    }

    /// The expression for a value of which each component is in two words of `a`, from `a[first]` on.
    pub fn read(self, language: Language, first: &str) -> String {
        let scalar = Self { len: 1, ..self }.name(language);
        let mut components = Vec::new();
        for position in 0..self.len {
            let [low, high] = [0, 1].map(|half| format!("a[{first} + {}u]", 2 * position + half));
            let as_float = language.pick("uintBitsToFloat", "bitcast<f32>");
            components.push(match self.kind {
                Kind::Bool => format!("({low} != 0u)"),
                Kind::Float => format!("{scalar}(0.5 * {as_float}({low}))"),
                _ if self.is_long_integer() => {
                    format!("({scalar}({low}) | ({scalar}({high}) << 32u))")
                }
                _ => format!("{scalar}({low})"),
            });
        }
        format!("{}({})", self.name(language), components.join(", "))
    }

    /// The two words from which [`Self::read`] makes a component. A float is doubled, so that the operand of an
    /// operation comes from arithmetic.
    pub fn encode(self, component: u64) -> [u32; 2] {
        match self.kind {
            Kind::Float => [(2.0 * f32::from_bits(component as u32)).to_bits(), 0],
            _ => [component as u32, (component >> 32) as u32],
        }
    }

    /// The expressions for the words of the variable `name`.
    pub fn write(self, language: Language, name: &str) -> Vec<String> {
        let word = UINT.name(language);
        let mut words = Vec::new();
        for position in 0..self.len {
            let component = match self.len {
                1 => name.into(),
                _ => format!("{name}[{position}]"),
            };
            words.push(match (self.kind, language) {
                (Kind::Float, Language::Glsl) => format!("floatBitsToUint(float({component}))"),
                (Kind::Float, Language::Wgsl) => format!("bitcast<u32>(f32({component}))"),
                _ => format!("{word}({component})"),
            });
            if self.is_long_integer() {
                words.push(format!("{word}({component} >> 32u)"));
            }
        }
        words
    }

    pub fn word_count(self) -> usize {
        self.len * (1 + usize::from(self.is_long_integer()))
    }

    /// Reads the components from the words that [`Self::write`] gives.
    pub fn decode(self, words: &[u32]) -> Vec<u64> {
        let mut components = Vec::new();
        for words in words.chunks(self.word_count() / self.len) {
            let high = words.get(1).copied().unwrap_or(0);
            components.push(match self.kind {
                Kind::Float => float(f32::from_bits(words[0])),
                _ => self.wrap(u64::from(high) << 32 | u64::from(words[0])),
            });
        }
        components
    }

    fn wrap(self, bits: u64) -> u64 {
        let spare = 64 - self.bits;
        match self.kind {
            Kind::Int => ((bits << spare) as i64 >> spare) as u64,
            _ => bits << spare >> spare,
        }
    }

    /// A component for which sums and products are exact in any order. Integers are odd, so that products last.
    pub fn random(self, rng: &mut Rng, invocation: u32) -> u64 {
        match self.kind {
            Kind::Bool => rng.bool().into(),
            Kind::Float => {
                let magnitude = [1.0, 2.0, 1.0, 1.0, 0.5, 1.0, 1.0][invocation as usize % 7];
                float(if rng.bool() { magnitude } else { -magnitude })
            }
            _ => self.wrap(rng.u64(..) | 1),
        }
    }

    /// A component that every invocation can have.
    pub fn common(self) -> u64 {
        match self.kind {
            Kind::Bool => 1,
            Kind::Float => float(-1.0),
            _ => self.wrap(-3_i64 as u64),
        }
    }

    /// The operators of arithmetic that take the type.
    pub fn operators(self) -> &'static [Operator] {
        use Operator::{Add, And, Max, Min, Mul, Or, Xor};
        match self.kind {
            Kind::Bool => &[And, Or, Xor],
            Kind::Float => &[Add, Mul, Min, Max],
            _ => &[Add, Mul, Min, Max, And, Or, Xor],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Operator {
    pub fn identity(self, ty: Type) -> u64 {
        let sign_bit = 1 << (ty.bits - 1);
        match (self, ty.kind) {
            (Self::Mul, Kind::Float) => float(1.0),
            (Self::Min, Kind::Float) => float(f32::INFINITY),
            (Self::Max, Kind::Float) => float(f32::NEG_INFINITY),
            (Self::Mul, _) | (Self::And, Kind::Bool) => 1,
            (Self::Min, Kind::Int) => sign_bit - 1,
            (Self::Max, Kind::Int) => ty.wrap(sign_bit),
            (Self::Min | Self::And, _) => ty.wrap(u64::MAX),
            _ => 0,
        }
    }

    pub fn apply(self, ty: Type, left: u64, right: u64) -> u64 {
        if ty.kind == Kind::Float {
            let [left, right] = [left, right].map(|bits| f32::from_bits(bits as u32));
            return float(match self {
                Self::Add => left + right,
                Self::Mul => left * right,
                Self::Min => left.min(right),
                _ => left.max(right),
            });
        }
        ty.wrap(match (self, ty.kind) {
            (Self::Add, _) => left.wrapping_add(right),
            (Self::Mul, _) => left.wrapping_mul(right),
            (Self::Min, Kind::Int) => (left as i64).min(right as i64) as u64,
            (Self::Max, Kind::Int) => (left as i64).max(right as i64) as u64,
            (Self::Min, _) => left.min(right),
            (Self::Max, _) => left.max(right),
            (Self::And, _) => left & right,
            (Self::Or, _) => left | right,
            (Self::Xor, _) => left ^ right,
        })
    }
}
