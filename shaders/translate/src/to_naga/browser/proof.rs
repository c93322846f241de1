//! The uniformity analysis of the WGSL specification, for barriers.
//!
//! It follows the code with two facts: whether control flow may have *diverged*, and which variables may be *varying*,
//! which is to differ between invocations. A function is followed once for each way in which it is called.

use super::{is_barrier, is_uniform_input};
use crate::Refusal;
use bit_set::BitSet;
use naga::{
    AddressSpace, Block, Expression, Function, Handle, Module, Statement, StorageAccess, TypeInner,
};
use std::collections::HashMap;

type Value = Handle<Expression>;

/// What is known at one point of a function.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    has_diverged: bool,
    /// The arguments, or what they point to, and after those the local variables.
    varying: BitSet,
}

/// The states in which control leaves a statement, by each way that it can.
#[derive(Clone, Default)]
struct Exits {
    next: Option<State>,
    breaks: Option<State>,
    continues: Option<State>,
    returns: Option<State>,
}

fn join(into: &mut Option<State>, other: Option<State>) {
    match (into.as_mut(), other) {
        (Some(known), Some(other)) => {
            known.has_diverged |= other.has_diverged;
            known.varying.union_with(&other.varying);
        }
        (None, other) => *into = other,
        (_, None) => {}
    }
}

impl Exits {
    fn add(&mut self, other: Self) {
        join(&mut self.next, other.next);
        join(&mut self.breaks, other.breaks);
        join(&mut self.continues, other.continues);
        join(&mut self.returns, other.returns);
    }

    /// The invocations meet again after a statement that has no other way out than its end.
    fn reunited(mut self, had_diverged: bool) -> Self {
        let others = [&self.breaks, &self.continues, &self.returns];
        let has_other_exits = others.iter().any(|exit| exit.is_some());
        let others_diverge = others.into_iter().flatten().any(|exit| exit.has_diverged);
        if let Some(next) = &mut self.next {
            next.has_diverged =
                had_diverged || (has_other_exits && (next.has_diverged || others_diverge));
        }
        self
    }
}

/// What a call does.
#[derive(Clone)]
struct Effect {
    has_varying_result: bool,
    varying: BitSet,
}

type KnownCalls = HashMap<(Handle<Function>, State), Effect>;

pub(super) fn check_barriers(module: &Module) -> Result<(), Refusal> {
    let function = &module.entry_points[0].function;
    let mut start = State::default();
    for (position, argument) in function.arguments.iter().enumerate() {
        let is_uniform = match &module.types[argument.ty].inner {
            TypeInner::Struct { members, .. } => members
                .iter()
                .all(|member| is_uniform_input(member.binding.as_ref())),
            _ => is_uniform_input(argument.binding.as_ref()),
        };
        if !is_uniform {
            start.varying.insert(position);
        }
    }
    follow(module, function, start, &mut KnownCalls::new()).map(drop)
}

fn follow(
    module: &Module,
    function: &Function,
    start: State,
    calls: &mut KnownCalls,
) -> Result<Effect, Refusal> {
    let mut walk = Walk {
        module,
        function,
        calls,
        varying_arguments: start.varying.clone(),
        varying_values: BitSet::new(),
        loop_starts: HashMap::new(),
        has_varying_result: false,
    };
    let mut exits = walk.block(&function.body, start)?;
    join(&mut exits.returns, exits.next);
    Ok(Effect {
        has_varying_result: walk.has_varying_result,
        varying: exits.returns.unwrap_or_default().varying,
    })
}

struct Walk<'a> {
    module: &'a Module,
    function: &'a Function,
    calls: &'a mut KnownCalls,
    varying_arguments: BitSet,
    /// For a pointer, this tells of the indices in it.
    varying_values: BitSet,
    /// What has been seen at the start of each loop. Keeping that saves inner loops from starting afresh.
    loop_starts: HashMap<*const Block, Option<State>>,
    has_varying_result: bool,
}

impl Walk<'_> {
    fn block(&mut self, block: &Block, state: State) -> Result<Exits, Refusal> {
        let mut exits = Exits {
            next: Some(state),
            ..Exits::default()
        };
        for (statement, span) in block.span_iter() {
            let Some(state) = exits.next.take() else {
                break;
            };
            if is_barrier(statement) && state.has_diverged {
                return Err(unproven().at_byte(span.to_range().map(|range| range.start)));
            }
            let own = self.statement(statement, state)?;
            exits.add(own);
        }
        Ok(exits)
    }

    fn statement(&mut self, statement: &Statement, mut state: State) -> Result<Exits, Refusal> {
        let mut exits = Exits::default();
        let had_diverged = state.has_diverged;
        match *statement {
            Statement::Block(ref block) => return self.block(block, state),
            Statement::If {
                condition,
                ref accept,
                ref reject,
            } => {
                state.has_diverged |= self.is_varying(condition);
                exits = self.block(accept, state.clone())?;
                exits.add(self.block(reject, state)?);
                return Ok(exits.reunited(had_diverged));
            }
            Statement::Switch {
                selector,
                ref cases,
            } => {
                state.has_diverged |= self.is_varying(selector);
                // Only a case with no statements falls through, so the next stands for it.
                for case in cases.iter().filter(|case| !case.fall_through) {
                    exits.add(self.block(&case.body, state.clone())?);
                }
                join(&mut exits.next, exits.breaks.take());
                return Ok(exits.reunited(had_diverged));
            }
            Statement::Loop {
                ref body,
                ref continuing,
                break_if,
            } => {
                let exits = self.repeat(body, continuing, break_if, state)?;
                return Ok(exits.reunited(had_diverged));
            }
            Statement::Break => exits.breaks = Some(state),
            Statement::Continue => exits.continues = Some(state),
            Statement::Return { value } => {
                self.has_varying_result |=
                    had_diverged || value.is_some_and(|value| self.is_varying(value));
                exits.returns = Some(state);
            }
            _ => {
                self.plain_statement(statement, &mut state)?;
                exits.next = Some(state);
            }
        }
        Ok(exits)
    }

    /// Follows a loop until another round would show nothing new.
    fn repeat(
        &mut self,
        body: &Block,
        continuing: &Block,
        break_if: Option<Value>,
        state: State,
    ) -> Result<Exits, Refusal> {
        let key = std::ptr::from_ref(body);
        let mut start = self.loop_starts.remove(&key).flatten();
        join(&mut start, Some(state));
        loop {
            let before = start.clone();
            let mut exits = self.block(body, before.clone().unwrap_or_default())?;
            join(&mut exits.next, exits.continues.take());
            if let Some(state) = exits.next.take()
                && let Some(mut end) = self.block(continuing, state)?.next
            {
                if let Some(condition) = break_if {
                    end.has_diverged |= self.is_varying(condition);
                    join(&mut exits.breaks, Some(end.clone()));
                }
                join(&mut start, Some(end));
            }
            if start == before {
                exits.next = exits.breaks.take();
                if let (Some(next), Some(start)) = (&mut exits.next, &start) {
                    next.has_diverged |= start.has_diverged;
                }
                self.loop_starts.insert(key, start);
                return Ok(exits);
            }
        }
    }

    fn plain_statement(&mut self, statement: &Statement, state: &mut State) -> Result<(), Refusal> {
        match *statement {
            Statement::Emit(ref values) => {
                for value in values.clone() {
                    if self.gives_varying(&self.function.expressions[value], state) {
                        self.varying_values.insert(value.index());
                    }
                }
            }
            Statement::Store { pointer, value } => {
                self.store(pointer, self.is_varying(value), state)
            }
            Statement::Call {
                function,
                ref arguments,
                result,
            } => {
                let effect = self.call(function, arguments, state)?;
                if let Some(result) = result
                    && effect.has_varying_result
                {
                    self.varying_values.insert(result.index());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn store(&self, pointer: Value, is_varying: bool, state: &mut State) {
        let root = self.root(pointer);
        let Some(variable) = self.variable(root) else {
            return;
        };
        if is_varying || state.has_diverged || self.is_varying(pointer) {
            state.varying.insert(variable);
        } else if root == pointer {
            state.varying.remove(variable);
        }
    }

    fn call(
        &mut self,
        callee: Handle<Function>,
        arguments: &[Value],
        state: &mut State,
    ) -> Result<Effect, Refusal> {
        let function = &self.module.functions[callee];
        let is_pointer = |position: usize| {
            self.module.types[function.arguments[position].ty]
                .inner
                .pointer_space()
                .is_some()
        };
        let mut start = State {
            has_diverged: state.has_diverged,
            varying: BitSet::new(),
        };
        for (position, &argument) in arguments.iter().enumerate() {
            if self.is_varying(argument)
                || (is_pointer(position) && self.holds_varying(argument, state))
            {
                start.varying.insert(position);
            }
        }
        let key = (callee, start);
        let effect = match self.calls.get(&key) {
            Some(known) => known.clone(),
            None => follow(self.module, function, key.1.clone(), self.calls)?,
        };
        self.calls.insert(key, effect.clone());
        for (position, &argument) in arguments.iter().enumerate() {
            if is_pointer(position) {
                self.store(argument, effect.varying.contains(position), state);
            }
        }
        Ok(effect)
    }

    /// The variable or the argument that a pointer leads into.
    fn root(&self, mut pointer: Value) -> Value {
        while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
            self.function.expressions[pointer]
        {
            pointer = base;
        }
        pointer
    }

    /// The position of a root in [`State::varying`], unless it is global.
    fn variable(&self, root: Value) -> Option<usize> {
        match self.function.expressions[root] {
            Expression::FunctionArgument(position) => Some(position as usize),
            Expression::LocalVariable(local) => Some(self.function.arguments.len() + local.index()),
            _ => None,
        }
    }

    fn holds_varying(&self, pointer: Value, state: &State) -> bool {
        let root = self.root(pointer);
        let space = match self.function.expressions[root] {
            Expression::GlobalVariable(global) => Some(self.module.global_variables[global].space),
            Expression::FunctionArgument(position) => self.pointer_space(position),
            _ => None,
        };
        match space {
            Some(AddressSpace::Private | AddressSpace::WorkGroup) => true,
            Some(AddressSpace::Storage { access }) => access.contains(StorageAccess::STORE),
            _ => self
                .variable(root)
                .is_some_and(|variable| state.varying.contains(variable)),
        }
    }

    fn pointer_space(&self, argument: u32) -> Option<AddressSpace> {
        let ty = self.function.arguments[argument as usize].ty;
        self.module.types[ty].inner.pointer_space()
    }

    fn is_varying(&self, value: Value) -> bool {
        match self.function.expressions[value] {
            Expression::FunctionArgument(position) => {
                self.pointer_space(position).is_none()
                    && self.varying_arguments.contains(position as usize)
            }
            Expression::AtomicResult { .. }
            | Expression::SubgroupBallotResult
            | Expression::SubgroupOperationResult { .. } => true,
            _ => self.varying_values.contains(value.index()),
        }
    }

    fn gives_varying(&self, expression: &Expression, state: &State) -> bool {
        let any =
            |values: &[Option<Value>]| values.iter().flatten().any(|&value| self.is_varying(value));
        match *expression {
            Expression::Load { pointer } => {
                self.is_varying(pointer) || self.holds_varying(pointer, state)
            }
            Expression::Compose { ref components, .. } => {
                components.iter().any(|&value| self.is_varying(value))
            }
            Expression::AccessIndex { base: value, .. }
            | Expression::Splat { value, .. }
            | Expression::Swizzle { vector: value, .. }
            | Expression::Unary { expr: value, .. }
            | Expression::Relational {
                argument: value, ..
            }
            | Expression::As { expr: value, .. } => self.is_varying(value),
            Expression::Access {
                base: left,
                index: right,
            }
            | Expression::Binary { left, right, .. } => {
                self.is_varying(left) || self.is_varying(right)
            }
            Expression::Select {
                condition,
                accept,
                reject,
            } => any(&[condition, accept, reject].map(Some)),
            Expression::Math {
                arg,
                arg1,
                arg2,
                arg3,
                ..
            } => any(&[Some(arg), arg1, arg2, arg3]),
            Expression::ImageQuery {
                query: naga::ImageQuery::Size { level },
                ..
            } => any(&[level]),
            Expression::ImageQuery { .. } | Expression::ArrayLength(_) => false,
            Expression::ImageLoad {
                image,
                coordinate,
                array_index,
                sample,
                level,
            } => {
                self.is_read_and_written(image)
                    || any(&[Some(coordinate), array_index, sample, level])
            }
            _ => true,
        }
    }

    fn is_read_and_written(&self, image: Value) -> bool {
        let ty = match self.function.expressions[image] {
            Expression::GlobalVariable(global) => self.module.global_variables[global].ty,
            Expression::FunctionArgument(position) => self.function.arguments[position as usize].ty,
            _ => return true,
        };
        matches!(
            self.module.types[ty].inner,
            TypeInner::Image { class: naga::ImageClass::Storage { access, .. }, .. } if access.contains(StorageAccess::STORE)
        )
    }
}

fn unproven() -> Refusal {
    Refusal::new(
        "a barrier that a browser cannot prove the whole workgroup reaches",
        "let the branches, loops and returns around it depend only on constants, uniforms, buffers that are not written \
         and the workgroup's number, by way of local variables",
    )
}
