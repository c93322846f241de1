//! Has functions name the textures and samplers that they were passed.
//!
//! A parameter's type says less than a variable's: it may lack a format, or not show that a sampler compares. So each
//! function is copied for every choice of variables that it is called with, and the copy uses those directly. Of an
//! element of an array, only the index is still passed.

use super::{Index, Module, Walk, id_operand, literal_operand};
use rspirv::dr::{Function, Instruction, Operand};
use rspirv::spirv::{Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// The copies can be exponentially many. Past this many instructions in them, the module is left as it was.
const MAX_COPIED_INSTRUCTIONS: usize = 300_000;

/// Which parameters to replace.
#[derive(Clone, Copy, PartialEq)]
pub enum HandleKinds {
    /// Storage textures, whose types have to be completed with a format.
    Storage,
    /// All textures and samplers.
    All,
}

/// What a call passes for one parameter, as far as the copy of the function depends on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Argument {
    /// Something that is still passed.
    Value,
    Variable(u32),
    ConstantElement {
        array: u32,
        constant: u32,
    },
    VariableElement {
        array: u32,
        index_type: u32,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Call {
    function: u32,
    arguments: Vec<Argument>,
}

impl Module {
    /// Replaces the parameters that take textures or samplers with the variables that are passed. If some argument
    /// cannot be traced to its variable, nothing changes.
    pub fn replace_handle_parameters(&mut self, kinds: HandleKinds) {
        let functions = &self.0.functions;
        if functions.iter().all(|own| own.parameters.is_empty()) {
            return;
        }
        let index = Index::new(self);
        let mut templates = HashMap::new();
        let mut pending = Vec::new();
        for function in functions {
            let is_chosen = |parameter| is_replaced(&index, parameter, kinds);
            if function.parameters.iter().any(is_chosen) {
                templates.extend(function.def_id().map(|id| (id, function)));
            } else {
                pending.push(function);
            }
        }
        if templates.is_empty() {
            return;
        }

        let copier = Copier {
            index: &index,
            kinds,
            templates,
            module: self.clone(),
            pending: pending.into_iter().cloned().collect(),
            copies: HashMap::new(),
            copied_templates: HashSet::new(),
            copied_instructions: 0,
        };
        if let Some(module) = copier.run() {
            *self = module;
        }
    }
}

fn is_replaced(index: &Index<'_>, parameter: &Instruction, kinds: HandleKinds) -> bool {
    let ty = parameter.result_type.unwrap_or(0);
    if kinds == HandleKinds::All {
        return index.is_handle_type(ty);
    }
    let element = index.definition(index.element_behind(ty));
    element.is_some_and(|ty| ty.class.opcode == Op::TypeImage && literal_operand(ty, 5) == 2)
}

struct Copier<'m> {
    index: &'m Index<'m>,
    kinds: HandleKinds,
    /// The functions that have parameters to replace, by id.
    templates: HashMap<u32, &'m Function>,
    module: Module,
    /// The functions whose calls have yet to be redirected.
    pending: Vec<Function>,
    /// The id of the copy that serves each call.
    copies: HashMap<Call, u32>,
    /// The first copy of a template keeps its ids, by which messages find their lines.
    copied_templates: HashSet<u32>,
    copied_instructions: usize,
}

impl Copier<'_> {
    fn run(mut self) -> Option<Module> {
        self.module.0.functions.clear();
        let mut done = Vec::new();
        while let Some(mut function) = self.pending.pop() {
            self.redirect_calls(&mut function)?;
            done.push(function);
        }
        done.reverse();

        let mut gone = HashSet::new();
        for template in self.templates.values() {
            gone.extend(defined_ids(template));
        }
        for id in done.iter().flat_map(defined_ids) {
            gone.remove(&id);
        }
        self.module.remove(&gone);
        self.module.0.functions = done;
        Some(self.module)
    }

    fn redirect_calls(&mut self, function: &mut Function) -> Option<()> {
        let caller = function.clone();
        let mut locals = HashMap::new();
        for instruction in caller.walk() {
            locals.extend(instruction.result_id.map(|id| (id, instruction)));
        }
        for instruction in function.walk_mut() {
            let callee = id_operand(instruction, 0);
            if instruction.class.opcode == Op::FunctionCall && self.templates.contains_key(&callee)
            {
                self.redirect(instruction, &locals)?;
            }
        }
        Some(())
    }

    /// Has one call go to the copy for its arguments.
    fn redirect(
        &mut self,
        instruction: &mut Instruction,
        locals: &HashMap<u32, &Instruction>,
    ) -> Option<()> {
        let function = id_operand(instruction, 0);
        let mut arguments = Vec::new();
        let mut passed = Vec::new();
        for (position, parameter) in self.templates[&function].parameters.iter().enumerate() {
            let id = id_operand(instruction, position + 1);
            if is_replaced(self.index, parameter, self.kinds) {
                arguments.push(self.trace(id, locals, &mut passed)?);
            } else {
                arguments.push(Argument::Value);
                passed.push(id);
            }
        }

        let call = Call {
            function,
            arguments,
        };
        if !self.copies.contains_key(&call) {
            let copy = self.copy(&call)?;
            self.copies.insert(call.clone(), copy.def_id()?);
            self.pending.push(copy);
        }
        passed.insert(0, self.copies[&call]);
        instruction.operands = passed.into_iter().map(Operand::IdRef).collect();
        Some(())
    }

    /// Finds the variable behind an argument. Adds any index that varies to `passed`.
    fn trace(
        &self,
        mut id: u32,
        locals: &HashMap<u32, &Instruction>,
        passed: &mut Vec<u32>,
    ) -> Option<Argument> {
        let mut element = None;
        // A damaged module may have a cycle.
        for _ in 0..locals.len() {
            let Some(definition) = locals.get(&id) else {
                break;
            };
            match definition.class.opcode {
                Op::Load | Op::CopyObject => {}
                Op::AccessChain | Op::InBoundsAccessChain if definition.operands.len() == 2 => {
                    element = Some(id_operand(definition, 1));
                }
                _ => return None,
            }
            id = id_operand(definition, 0);
        }
        if self.index.definition(id)?.operands.first()? != &StorageClass::UniformConstant.into() {
            return None;
        }

        let Some(element) = element else {
            return Some(Argument::Variable(id));
        };
        let Some(computed) = locals.get(&element) else {
            return Some(Argument::ConstantElement {
                array: id,
                constant: element,
            });
        };
        passed.push(element);
        Some(Argument::VariableElement {
            array: id,
            index_type: computed.result_type?,
        })
    }

    /// Makes the copy of a function that serves `call`.
    fn copy(&mut self, call: &Call) -> Option<Function> {
        let mut function = self.templates[&call.function].clone();
        if !self.copied_templates.insert(call.function) {
            self.copied_instructions += function.walk().count();
            if self.copied_instructions > MAX_COPIED_INSTRUCTIONS {
                return None;
            }
            self.renumber(&mut function);
        }

        let mut prologue = Vec::new();
        let mut replacements = HashMap::new();
        let parameters = std::mem::take(&mut function.parameters);
        for (parameter, &argument) in parameters.into_iter().zip(&call.arguments) {
            let mut handle = match argument {
                Argument::Value => {
                    function.parameters.push(parameter);
                    continue;
                }
                Argument::Variable(variable) => variable,
                Argument::ConstantElement { array, constant } => {
                    self.add(&mut prologue, Op::AccessChain, 0, &[array, constant])
                }
                Argument::VariableElement { array, index_type } => {
                    let parameters = &mut function.parameters;
                    let element = self.add(parameters, Op::FunctionParameter, index_type, &[]);
                    self.add(&mut prologue, Op::AccessChain, 0, &[array, element])
                }
            };
            if self.index.opcode(parameter.result_type?) != Op::TypePointer {
                handle = self.add(&mut prologue, Op::Load, 0, &[handle]);
            }
            replacements.insert(parameter.result_id?, handle);
        }

        // A function's variables have to come first.
        let code = &mut function.blocks.first_mut()?.instructions;
        let last_variable = code
            .iter()
            .rposition(|own| own.class.opcode == Op::Variable);
        let start = last_variable.map_or(0, |position| position + 1);
        code.splice(start..start, prologue);
        replace_ids(&mut function, &replacements);
        self.derive_handle_types(&mut function);
        self.declare_signature(&mut function)?;
        Some(function)
    }

    fn add(&mut self, code: &mut Vec<Instruction>, opcode: Op, ty: u32, values: &[u32]) -> u32 {
        let id = self.module.new_id();
        let operands = values.iter().copied().map(Operand::IdRef).collect();
        code.push(Instruction::new(opcode, Some(ty), Some(id), operands));
        id
    }

    /// Gives new ids to all that a function defines, with the decorations of the old ones.
    fn renumber(&mut self, function: &mut Function) {
        let mut new_ids = HashMap::new();
        for id in defined_ids(function) {
            new_ids.insert(id, self.module.new_id());
        }
        replace_ids(function, &new_ids);
        for parameter in &function.parameters {
            if is_replaced(self.index, parameter, self.kinds) {
                new_ids.retain(|_, new| Some(*new) != parameter.result_id);
            }
        }
        for annotation in &self.index.module.annotations {
            if let Some(&id) = new_ids.get(&id_operand(annotation, 0)) {
                let mut annotation = annotation.clone();
                annotation.operands[0] = Operand::IdRef(id);
                self.module.0.annotations.push(annotation);
            }
        }
    }

    /// Gives each pointer and handle the type of the variable that it now comes from.
    fn derive_handle_types(&mut self, function: &mut Function) {
        let mut pointees = HashMap::new();
        for variable in self.index.variables_in(StorageClass::UniformConstant) {
            pointees.insert(variable, self.index.pointee(variable));
        }
        for instruction in function.walk_mut() {
            let Some(&pointee) = pointees.get(&id_operand(instruction, 0)) else {
                continue;
            };
            let target = match instruction.class.opcode {
                Op::Load => {
                    instruction.result_type = Some(pointee);
                    continue;
                }
                Op::AccessChain | Op::InBoundsAccessChain => self.index.innermost(pointee),
                Op::CopyObject => pointee,
                _ => continue,
            };
            let class = StorageClass::UniformConstant;
            instruction.result_type = Some(self.module.pointer_type(class, target));
            pointees.extend(instruction.result_id.map(|id| (id, target)));
        }
    }

    /// Gives a function the type that matches its parameters.
    fn declare_signature(&mut self, function: &mut Function) -> Option<()> {
        let definition = function.def.as_mut()?;
        let mut signature = vec![Operand::IdRef(definition.result_type?)];
        for parameter in &function.parameters {
            signature.push(Operand::IdRef(parameter.result_type?));
        }
        let ty = self.module.declare(Op::TypeFunction, None, signature);
        *definition.operands.get_mut(1)? = Operand::IdRef(ty);
        Some(())
    }
}

fn defined_ids(function: &Function) -> impl Iterator<Item = u32> {
    let instructions = function.walk();
    instructions.filter_map(|instruction| instruction.result_id)
}

fn replace_ids(function: &mut Function, replacements: &HashMap<u32, u32>) {
    for instruction in function.walk_mut() {
        let operands = instruction.operands.iter_mut();
        let used = operands.filter_map(Operand::id_ref_any_mut);
        for id in used.chain(&mut instruction.result_id) {
            *id = replacements.get(id).copied().unwrap_or(*id);
        }
    }
}
