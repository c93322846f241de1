//! Gets the functions of `GL_KHR_shader_subgroup` into the GLSL.
//!
//! For OpenGL, SPIRV-Cross writes only those few that it can also imitate with older extensions. So it is shown a call
//! of a stand-in function for each operation, and the text then has the built-in function put in its place.

use rhi_shader::spirv::{Index, Module, Walk, Writer, id_operand, ids};
use rhi_translate::subgroups::{self, Consumer};
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{FunctionControl, GroupOperation, Op, Scope};
use std::collections::BTreeSet;

const EXTENSION_PREFIX: &str = "GL_KHR_shader_subgroup_";

/// A function of GLSL.
#[derive(PartialEq)]
struct BuiltInFunction {
    /// What follows `subgroup` in its name.
    name: String,
    /// What follows [`EXTENSION_PREFIX`] in the name of its extension.
    extension: &'static str,
}

impl BuiltInFunction {
    fn of(index: &Index<'_>, instruction: &Instruction) -> Option<Self> {
        let name = instruction.class.opname.strip_prefix("GroupNonUniform")?;
        let operation = match instruction.operands.get(1) {
            Some(Operand::GroupOperation(GroupOperation::InclusiveScan)) => "Inclusive",
            Some(Operand::GroupOperation(GroupOperation::ExclusiveScan)) => "Exclusive",
            Some(Operand::GroupOperation(GroupOperation::ClusteredReduce)) => "Clustered",
            _ => "",
        };
        let (name, extension) = match name {
            "Elect" => (name.into(), "basic"),
            "All" | "Any" | "AllEqual" => (name.into(), "vote"),
            "BallotBitCount" => (format!("Ballot{operation}BitCount"), "ballot"),
            _ if name.contains("Ballot") || name.starts_with("Broadcast") => {
                (name.into(), "ballot")
            }
            "Shuffle" | "ShuffleXor" => (name.into(), "shuffle"),
            "ShuffleUp" | "ShuffleDown" => (name.into(), "shuffle_relative"),
            "QuadBroadcast" => (name.into(), "quad"),
            "QuadSwap" => {
                let direction = index.bits(id_operand(instruction, 2))? as usize;
                let direction = ["Horizontal", "Vertical", "Diagonal"].get(direction)?;
                (format!("QuadSwap{direction}"), "quad")
            }
            _ => {
                let mut operators = ["Add", "Mul", "Min", "Max", "And", "Xor", "Or"].into_iter();
                let operator = operators.find(|operator| name.ends_with(operator))?;
                let extension = match operation {
                    "Clustered" => "clustered",
                    _ => "arithmetic",
                };
                (format!("{operation}{operator}"), extension)
            }
        };
        Some(Self { name, extension })
    }
}

/// A function that stands in for one overload of a built-in function.
pub(super) struct StandIn {
    pub id: u32,
    built_in: BuiltInFunction,
    /// The types of its result and then of its parameters.
    types: Vec<u32>,
}

impl StandIn {
    /// The name that it has to have in the module.
    pub fn name(&self) -> String {
        format!("RHI_subgroup{}_", self.id)
    }

    /// The barrier in its body writes no text, but keeps SPIRV-Cross from moving a call into other control flow.
    fn define(&self, module: &mut Module) -> Function {
        let result_type = self.types[0];
        let types = self.types.iter().copied().map(Operand::IdRef).collect();
        let function_type = module.declare(Op::TypeFunction, None, types);
        let uint = module.integer_type(false);
        let [scope, no_memory] = [Scope::Device as u32, 0]
            .map(|bits| module.declare(Op::Constant, Some(uint), vec![bits.into()]));
        let zero = module.declare(Op::ConstantNull, Some(result_type), Vec::new());

        let plain = |opcode, operands| Instruction::new(opcode, None, None, operands);
        let mut function = Function::new();
        function.def = Some(Instruction::new(
            Op::Function,
            Some(result_type),
            Some(self.id),
            vec![FunctionControl::NONE.into(), Operand::IdRef(function_type)],
        ));
        for &ty in &self.types[1..] {
            let id = Some(module.new_id());
            let parameter = Instruction::new(Op::FunctionParameter, Some(ty), id, Vec::new());
            function.parameters.push(parameter);
        }
        let label = Instruction::new(Op::Label, None, Some(module.new_id()), Vec::new());
        let barrier = vec![
            Operand::IdScope(scope),
            Operand::IdMemorySemantics(no_memory),
        ];
        function.blocks.push(Block {
            label: Some(label),
            instructions: vec![
                plain(Op::MemoryBarrier, barrier),
                plain(Op::ReturnValue, vec![Operand::IdRef(zero)]),
            ],
        });
        function.end = Some(plain(Op::FunctionEnd, Vec::new()));
        function
    }
}

/// Replaces each subgroup operation with a call, and returns the functions that are called.
pub(super) fn call_stand_ins(module: &mut Module) -> Vec<StandIn> {
    let mut stand_ins = Vec::new();
    if !module.0.walk().any(subgroups::is_operation) {
        return stand_ins;
    }
    subgroups::rewrite(module, Consumer::OpenGl);
    let original = module.clone();
    let index = Index::new(&original);
    module.rewrite_code(|writer, instruction| {
        let call = call_for(writer, &index, &instruction, &mut stand_ins);
        writer.code.push(call.unwrap_or(instruction));
    });
    for stand_in in &stand_ins {
        let function = stand_in.define(module);
        module.0.functions.push(function);
    }
    stand_ins
}

fn call_for(
    writer: &mut Writer<'_>,
    index: &Index<'_>,
    instruction: &Instruction,
    stand_ins: &mut Vec<StandIn>,
) -> Option<Instruction> {
    let built_in = BuiltInFunction::of(index, instruction)?;
    // The scope is implied, and the direction of a swap is in its name.
    let mut arguments: Vec<u32> = ids(instruction).skip(1).collect();
    if instruction.class.opcode == Op::GroupNonUniformQuadSwap {
        arguments.pop();
    }
    let mut types = vec![instruction.result_type?];
    types.extend(arguments.iter().map(|&argument| index.type_of(argument)));

    let is_same = |other: &&StandIn| other.built_in == built_in && other.types == types;
    let id = match stand_ins.iter().find(is_same) {
        Some(stand_in) => stand_in.id,
        None => {
            let id = writer.module.new_id();
            stand_ins.push(StandIn {
                id,
                built_in,
                types,
            });
            id
        }
    };
    arguments.insert(0, id);
    Some(Instruction::new(
        Op::FunctionCall,
        instruction.result_type,
        instruction.result_id,
        arguments.into_iter().map(Operand::IdRef).collect(),
    ))
}

/// Turns the calls of stand-ins into those of built-in functions, and requires their extensions.
pub(super) fn call_built_ins(mut source: String, stand_ins: &[StandIn]) -> String {
    let mut extensions = BTreeSet::new();
    for stand_in in stand_ins {
        let name = stand_in.name();
        // A function is defined before it is used.
        if let Some(position) = source.find(&name)
            && let Some(start) = source[..position].rfind('\n')
            && let Some(len) = source[start..].find("\n}\n")
        {
            source.replace_range(start..start + len + "\n}\n".len(), "");
        }
        source = source.replace(&name, &format!("subgroup{}", stand_in.built_in.name));
        extensions.insert(stand_in.built_in.extension);
    }
    for extension in extensions {
        // The first line has to be the version.
        let directive = format!("\n#extension {EXTENSION_PREFIX}{extension} : require\n");
        source = source.replacen('\n', &directive, 1);
    }
    skip_imitations(source)
}

/// For built-in variables and barriers, SPIRV-Cross has the preprocessor choose among extensions. A device reports
/// subgroups only if it has this one. Drivers define its macros, but glslang, which checks the text, does not for ES.
fn skip_imitations(mut source: String) -> String {
    for extension in ["basic", "ballot"] {
        let name = format!("{EXTENSION_PREFIX}{extension}");
        source = source.replace(&format!("#if defined({name})"), "#if 1");
        source = source.replace(&format!("#ifndef {name}"), "#if 0");
    }
    source
}
