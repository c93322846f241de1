//! Runs subgroup operations, and checks them for whatever subgroups the device chose.
//!
//! Each invocation reports its subgroup and its lane. In the first workgroup all are active. In the others only some
//! are, and in the last those all have the same value.

use super::types::Type;
use crate::cell::{Cell, Fault, Outcome};
use crate::groups::flow::kernel::{Kernel, Language};
use fastrand::Rng;
use rhi::Shader;
use rhi_shader::{Target, entries};
use std::collections::{BTreeMap, HashMap};

const WORKGROUPS: u32 = 3;
/// The subgroup, the lane, the size of subgroups and their number.
const HEADER_WORDS: usize = 4;

/// What one active invocation can see.
pub struct View<'a> {
    pub lane: u32,
    pub size: u32,
    /// The value of each active lane of its subgroup.
    pub active: &'a BTreeMap<u32, Vec<u64>>,
    /// Its index in its workgroup.
    pub invocation: u32,
    pub workgroup: u32,
}

/// Gives the components of a result, or `None` where that is undefined.
type Model = dyn Fn(&View<'_>) -> Option<Vec<u64>>;

/// An expression, which can use the invocation's `value`, its `lane` and the subgroup's `size`.
pub struct Operation {
    expression: String,
    ty: Type,
    model: Box<Model>,
}

impl Operation {
    pub fn new(
        expression: impl Into<String>,
        ty: Type,
        model: impl Fn(&View<'_>) -> Option<Vec<u64>> + 'static,
    ) -> Self {
        Self {
            expression: expression.into(),
            ty,
            model: Box::new(model),
        }
    }
}

struct Input {
    is_active: bool,
    value: Vec<u64>,
}

pub struct Test {
    /// The language, the shape of the workgroup, and any extensions and declarations.
    pub kernel: Kernel,
    /// The type of `value`.
    pub ty: Type,
    pub operations: Vec<Operation>,
}

impl Test {
    fn invocations(&self) -> u32 {
        self.kernel.size.iter().product()
    }

    fn output_words(&self) -> usize {
        let operations = self.operations.iter();
        let results: usize = operations.map(|operation| operation.ty.word_count()).sum();
        HEADER_WORDS + results
    }

    fn body(&self) -> String {
        let language = self.kernel.language;
        let declare = |ty: Type| language.pick(ty.name(language), "let".into());
        let word = language.pick("uint", "let");
        let mut body = format!(
            "{word} position = group * {}u + me; {word} source = position * {}u; {word} to = position * {}u;\n",
            self.invocations(),
            1 + 2 * self.ty.len,
            self.output_words()
        );
        if language == Language::Glsl {
            body += "uint subgroup = gl_SubgroupID; uint lane = gl_SubgroupInvocationID;
uint size = gl_SubgroupSize; uint subgroups = gl_NumSubgroups;\n";
        }
        body += "b[to] = subgroup; b[to + 1u] = lane; b[to + 2u] = size; b[to + 3u] = subgroups;\n";
        let value = self.ty.read(language, "source + 1u");
        body += &format!(
            "{} value = {value};\nif (a[source] != 0u) {{\n",
            declare(self.ty)
        );
        let mut position = HEADER_WORDS;
        for Operation { expression, ty, .. } in &self.operations {
            body += &format!("{{ {} result = {expression};", declare(*ty));
            for word in ty.write(language, "result") {
                body += &format!(" b[to + {position}u] = {word};");
                position += 1;
            }
            body += " }\n";
        }
        body + "}"
    }

    fn inputs(&self) -> Vec<Input> {
        let mut rng = Rng::with_seed(7);
        let mut inputs = Vec::new();
        for workgroup in 0..WORKGROUPS {
            for invocation in 0..self.invocations() {
                let is_active = workgroup == 0 || rng.u32(..8) < 5;
                let mut value = vec![self.ty.common(); self.ty.len];
                if workgroup < WORKGROUPS - 1 || !is_active {
                    value.fill_with(|| self.ty.random(&mut rng, invocation));
                }
                inputs.push(Input { is_active, value });
            }
        }
        inputs
    }

    fn check_workgroup(&self, workgroup: u32, inputs: &[Input], output: &[u32]) -> Outcome {
        let records: Vec<&[u32]> = output.chunks(self.output_words()).collect();
        check_layout(&records)?;
        let mut subgroups: HashMap<u32, BTreeMap<u32, Vec<u64>>> = HashMap::new();
        for (input, record) in inputs.iter().zip(&records) {
            if input.is_active {
                let active = subgroups.entry(record[0]).or_default();
                active.insert(record[1], input.value.clone());
            }
        }
        for (invocation, (input, record)) in (0..).zip(inputs.iter().zip(&records)) {
            if input.is_active {
                let view = View {
                    lane: record[1],
                    size: record[2],
                    active: &subgroups[&record[0]],
                    invocation,
                    workgroup,
                };
                self.check_results(&view, &record[HEADER_WORDS..])?;
            }
        }
        Ok(())
    }

    fn check_results(&self, view: &View<'_>, mut words: &[u32]) -> Outcome {
        for operation in &self.operations {
            let (result, rest) = words.split_at(operation.ty.word_count());
            words = rest;
            let actual = operation.ty.decode(result);
            if let Some(expected) = (operation.model)(view)
                && actual != expected
            {
                return Err(Fault::Wrong(format!(
                    "{} is {actual:x?}, not {expected:x?}, in lane {} with lanes {:?} active",
                    operation.expression,
                    view.lane,
                    view.active.keys()
                )));
            }
        }
        Ok(())
    }

    pub fn cell(mut self, name: &str) -> Cell {
        self.kernel.body = self.body();
        self.kernel.workgroups = WORKGROUPS;
        self.kernel.parameters =
            ", @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_invocation_id) lane: u32,
@builtin(subgroup_size) size: u32, @builtin(num_subgroups) subgroups: u32";
        let name = format!("subgroups/{}/{name}", self.kernel.language.name());
        Cell::new(name, vec![self.kernel.text()], move |rhi, shader| {
            if self.ty.bits == 32 {
                expect_glsl(shader)?;
            }
            let inputs = self.inputs();
            let mut words = Vec::new();
            for Input { is_active, value } in &inputs {
                words.push(u32::from(*is_active));
                for &component in value {
                    words.extend(self.ty.encode(component));
                }
            }
            let output_len = inputs.len() * self.output_words();
            let output = self.kernel.run(rhi, shader, &words, output_len)?;
            let inputs = inputs.chunks(self.invocations() as usize);
            let outputs = output.chunks(output_len / WORKGROUPS as usize);
            for (workgroup, (inputs, output)) in (0..).zip(inputs.zip(outputs)) {
                self.check_workgroup(workgroup, inputs, output)?;
            }
            Ok(())
        })
    }
}

/// Fails unless each invocation of a workgroup has a place of its own, and every subgroup has some.
fn check_layout(records: &[&[u32]]) -> Outcome {
    let [size, count] = [records[0][2], records[0][3]];
    let mut places = BTreeMap::<u32, Vec<u32>>::new();
    for (invocation, record) in records.iter().enumerate() {
        let [subgroup, lane] = [record[0], record[1]];
        let lanes = places.entry(subgroup).or_default();
        let agrees = record[2..HEADER_WORDS] == [size, count];
        if !agrees || subgroup >= count || lane >= size || lanes.contains(&lane) {
            return Err(Fault::Wrong(format!(
                "invocation {invocation} claims lane {lane} of {} in subgroup {subgroup} of {}",
                record[2], record[3]
            )));
        }
        lanes.push(lane);
    }
    if places.len() != count as usize {
        let found = places.len();
        return Err(Fault::Wrong(format!("{found} of {count} subgroups ran")));
    }
    Ok(())
}

/// Fails unless glslang takes the text for OpenGL and ES. Mesa's software drivers have no subgroups there to run it.
pub fn expect_glsl(shader: &Shader) -> Outcome {
    for entry in entries(shader) {
        for target in Target::OPENGL {
            if let Err(error) = entry.glsl_for(target.newest_dialect()) {
                return Err(Fault::Wrong(error.to_string()));
            }
            if let Some(warning) = entry.warning_for(target) {
                return Err(Fault::Wrong(format!("{target} is warned of: {warning}")));
            }
        }
    }
    Ok(())
}
