//! Packs a table's operations into one shader, and checks what it gives.

use super::language::{Language, short_name};
use super::operation::{Operation, Type};
use super::values::{as_float, convert};
use crate::cell::{Cell, Fault, Outcome, Text, run_kernel};
use rhi::{Rhi, Shader, Stage};
use rhi_shader::Scalar;
use rhi_shader::ScalarType::{self, Float, Int, Uint};

/// The number of invocations, which is the most that OpenGL ES is sure to have in a workgroup.
const ROWS: usize = 128;
const OPERAND_NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// The operations of one cell. Buffers hold only words, so that no type needs a feature for storage.
pub struct Kernel {
    pub language: Language,
    /// The type that the table is for.
    pub scalar: ScalarType,
    operations: Vec<Operation>,
    cases: Vec<Case>,
    /// Operations share these, since each access to a buffer is slow to compile on software drivers.
    inputs: Vec<Input>,
}

/// An operation with one length.
struct Case {
    /// Its position in [`Kernel::operations`].
    operation: usize,
    len: usize,
    /// For each component of each operand, its position in [`Kernel::inputs`].
    inputs: Vec<Vec<usize>>,
}

/// A scalar that each invocation loads.
struct Input {
    scalar: ScalarType,
    /// The bits of each value that it can have, as they travel.
    choices: Vec<u64>,
    /// The position of its operand.
    position: usize,
    component: usize,
    /// Whether it takes its turn in trying every pair of values. If not, its values are random.
    is_paired: bool,
}

/// The type in which a scalar travels through a buffer.
fn carrier(scalar: ScalarType) -> ScalarType {
    if scalar == Float(16) {
        Float(32)
    } else {
        scalar
    }
}

impl Input {
    fn is_same_as(&self, other: &Self) -> bool {
        self.position == other.position
            && self.component == other.component
            && self.scalar == other.scalar
            && self.is_paired == other.is_paired
            && self.choices == other.choices
    }

    fn bits(&self, row: usize) -> u64 {
        let count = self.choices.len();
        // Each component starts at another pair.
        let pair = (row + 37 * self.component) % ROWS;
        let choice = match (self.is_paired, self.position) {
            (true, 0) => pair,
            (true, 1) => pair / count,
            _ => {
                let seed = (row * 16 + self.component) * OPERAND_NAMES.len() + self.position;
                fastrand::Rng::with_seed(seed as u64).usize(..count)
            }
        };
        self.choices[choice % count]
    }
}

impl Kernel {
    pub fn new(language: Language, scalar: ScalarType) -> Self {
        Self {
            language,
            scalar,
            operations: Vec::new(),
            cases: Vec::new(),
            inputs: Vec::new(),
        }
    }

    pub fn is_wgsl(&self) -> bool {
        self.language == Language::Wgsl
    }

    pub fn add(&mut self, operation: Operation) {
        for len in self.choose_lens(&operation) {
            let mut inputs = Vec::new();
            for position in 0..operation.form.operands.len() {
                inputs.push(self.add_inputs(&operation, position, len));
            }
            self.cases.push(Case {
                operation: self.operations.len(),
                len,
                inputs,
            });
        }
        self.operations.push(operation);
    }

    /// Types of 32 bits get every length. To save time the others get scalars, and vectors of each length in turn.
    fn choose_lens(&self, operation: &Operation) -> Vec<usize> {
        let mut lens = Vec::from_iter(operation.form.lens.clone());
        if self.scalar.size() != 4 && lens.ends_with(&[2, 3, 4]) {
            let turn = 2 + self.operations.len() % 3;
            lens.retain(|&len| len == 1 || len == turn);
        }
        lens
    }

    /// Finds or adds the input for each component of an operand.
    fn add_inputs(&mut self, operation: &Operation, position: usize, len: usize) -> Vec<usize> {
        let operand = &operation.form.operands[position];
        let ty = operand.ty.with_len(len);
        let to_bits = |value: &Scalar| {
            value
                .to_bits(carrier(ty.scalar))
                .expect("a value fits its type")
        };
        let mut found = Vec::new();
        for component in 0..ty.component_count() {
            let input = Input {
                scalar: ty.scalar,
                choices: operand.values.iter().map(to_bits).collect(),
                position,
                component,
                is_paired: operation.is_componentwise,
            };
            let existing = self
                .inputs
                .iter()
                .position(|other| other.is_same_as(&input));
            found.push(existing.unwrap_or(self.inputs.len()));
            if existing.is_none() {
                self.inputs.push(input);
            }
        }
        found
    }

    pub fn into_cell(self, table: &str) -> Cell {
        let language = self.language.name();
        let name = format!("arithmetic/{language}/{table}/{}", short_name(self.scalar));
        let text = match self.language {
            Language::Glsl => Text::glsl(Stage::Compute, self.source()),
            Language::Wgsl => Text::wgsl(self.source()),
        };
        Cell::new(name, vec![text], move |rhi, shader| self.check(rhi, shader))
    }

    fn result_type(&self, case: &Case) -> Type {
        let form = &self.operations[case.operation].form;
        form.result.with_len(case.len)
    }

    /// Input `n` of invocation `row` is at `n * ROWS + row`, and likewise each word of the output.
    fn source(&self) -> String {
        let language = self.language;
        let mut declarations = String::new();
        let mut body = String::new();
        for (number, input) in self.inputs.iter().enumerate() {
            let words = format!("inputs[row + {}u]", number * ROWS);
            let value = language.decode(input.scalar, &words);
            let ty = Type::vector(input.scalar, 1);
            body += &language.variable(&format!("x{number}"), ty, Some(&value));
            body += "\n";
        }

        let uint = language.pick("uint", "u32");
        let mut word_count = 0;
        for case in &self.cases {
            let declaration = &self.operations[case.operation].form.declaration;
            if !declaration.is_empty() {
                declarations += &self.fill_in(declaration, case);
                declarations += "\n";
            }
            body += &format!("{{ {}", self.compute(case));
            let ty = self.result_type(case);
            for component in component_names(ty) {
                for word in language.encode(ty.scalar, &component) {
                    body += &format!(" word |= {word} * {uint}(turn == {word_count}u);");
                    word_count += 1;
                }
            }
            body += " }\n";
        }
        language.kernel(ROWS, word_count, &declarations, &body)
    }

    /// The statements that make a case's operands, and leave its result in `r`.
    fn compute(&self, case: &Case) -> String {
        let language = self.language;
        let form = &self.operations[case.operation].form;
        let mut statements = Vec::new();
        for (position, inputs) in case.inputs.iter().enumerate() {
            let ty = form.operands[position].ty.with_len(case.len);
            let components: Vec<String> = inputs.iter().map(|input| format!("x{input}")).collect();
            let value = format!("{}({})", language.type_name(ty), components.join(", "));
            statements.push(language.variable(OPERAND_NAMES[position], ty, Some(&value)));
        }
        let source = self.fill_in(&form.source, case);
        if source.contains(';') {
            statements.push(language.variable("r", self.result_type(case), None));
            statements.push(source);
        } else {
            statements.push(language.variable("r", self.result_type(case), Some(&source)));
        }
        statements.join(" ")
    }

    fn fill_in(&self, template: &str, case: &Case) -> String {
        let name = |ty| self.language.type_name(ty);
        let operands = &self.operations[case.operation].form.operands;
        let types: Vec<Type> = operands
            .iter()
            .map(|operand| operand.ty.with_len(case.len))
            .collect();
        let type_names: Vec<String> = types.iter().copied().map(name).collect();
        template
            .replace("$T", &type_names[0])
            .replace("$S", &name(Type::vector(types[0].scalar, 1)))
            .replace("$R", &name(self.result_type(case)))
            .replace("$I", &name(Type::vector(Int(32), case.len)))
            .replace("$U", &name(Type::vector(Uint(32), case.len)))
            .replace("$P", &type_names.join(", "))
            .replace("$N", &case.len.to_string())
            .replace("$F", &format!("case{}len{}", case.operation, case.len))
    }

    /// Runs the kernel, and names the first wrong result of each operation that has one.
    fn check(&self, rhi: &Rhi, shader: &Shader) -> Outcome {
        let mut input = Vec::new();
        for scalar in &self.inputs {
            input.extend((0..ROWS).map(|row| scalar.bits(row)));
        }
        let output_len = self.cases.iter().map(|case| self.output_len(case)).sum();
        let output = run_kernel(rhi, shader, bytemuck::cast_slice(&input), output_len)?;

        let mut faults = Vec::new();
        let mut last_wrong = None;
        let mut rest = &output[..];
        for case in &self.cases {
            let (words, later) = rest.split_at(self.output_len(case));
            rest = later;
            if last_wrong != Some(case.operation)
                && let Err(fault) = self.check_case(case, &input, words)
            {
                let source = &self.operations[case.operation].form.source;
                let declaration = &self.operations[case.operation].form.declaration;
                let text = self.fill_in(&format!("{declaration} {source}"), case);
                faults.push(format!("`{}` {fault}", text.trim()));
                last_wrong = Some(case.operation);
            }
        }
        if faults.is_empty() {
            return Ok(());
        }
        Err(Fault::Wrong(faults.join("\n    ")))
    }

    fn output_len(&self, case: &Case) -> usize {
        let ty = self.result_type(case);
        ROWS * ty.component_count() * word_count(ty.scalar)
    }

    fn check_case(&self, case: &Case, input: &[u64], output: &[u32]) -> Result<(), String> {
        let operation = &self.operations[case.operation];
        let ty = self.result_type(case);
        let mut is_ever_defined = false;
        for row in 0..ROWS {
            let value = |&number: &usize| {
                Scalar::from_bits(
                    input[number * ROWS + row],
                    carrier(self.inputs[number].scalar),
                )
            };
            let operand = |inputs: &Vec<usize>| Vec::from_iter(inputs.iter().map(value));
            let operands: Vec<Vec<Scalar>> = case.inputs.iter().map(operand).collect();
            let answers = (operation.model)(&operands);
            assert_eq!(
                answers.len(),
                ty.component_count(),
                "a model gives every component"
            );

            for (component, answer) in answers.into_iter().enumerate() {
                let actual = read(output, ty.scalar, component, row);
                let Some(expected) = answer.0 else {
                    continue;
                };
                let Some(is_right) = judge(operation, ty.scalar, &operands, actual, expected)
                else {
                    continue;
                };
                is_ever_defined = true;
                if !is_right {
                    return Err(format!(
                        "of {operands:?} has {actual:?} in component {component}, not {expected:?}"
                    ));
                }
            }
        }
        if !is_ever_defined {
            return Err("has no defined result to check".into());
        }
        Ok(())
    }
}

/// Says whether a component is right, or gives `None` if anything would be.
fn judge(
    operation: &Operation,
    scalar: ScalarType,
    operands: &[Vec<Scalar>],
    actual: Scalar,
    expected: Scalar,
) -> Option<bool> {
    if !matches!(scalar, Float(_)) {
        return Some(actual == convert(expected, scalar));
    }
    let expected = as_float(expected);
    let sizes = operands
        .iter()
        .flatten()
        .map(|&value| as_float(value).abs());
    let precision = operation.form.precision;
    let tolerance = precision.tolerance(scalar, expected, sizes.fold(0.0, f64::max))?;
    Some((as_float(actual) - expected).abs() <= tolerance)
}

fn word_count(scalar: ScalarType) -> usize {
    if scalar.size() == 8 { 2 } else { 1 }
}

/// Reads one component of one invocation's result from a case's output.
fn read(output: &[u32], scalar: ScalarType, component: usize, row: usize) -> Scalar {
    let word_count = word_count(scalar);
    let mut bits = 0;
    for word in 0..word_count {
        bits |= u64::from(output[(component * word_count + word) * ROWS + row]) << (32 * word);
    }
    Scalar::from_bits(bits, carrier(scalar))
}

/// The expression for each component of `r`.
fn component_names(ty: Type) -> Vec<String> {
    let name = |component: usize| match (ty.columns, ty.rows) {
        (1, 1) => "r".into(),
        (1, _) => format!("r[{component}]"),
        (_, rows) => format!("r[{}][{}]", component / rows, component % rows),
    };
    (0..ty.component_count()).map(name).collect()
}
