//! Random nests of branches, loops and switches, against an interpreter.
//!
//! Every step and every test that an invocation makes goes into a hash, which also decides the later tests. So the
//! hash is right only if each was made, once and in order.

use super::kernel::{Kernel, Language};
use crate::cell::Cell;
use fastrand::Rng;

const PROGRAMS: u64 = 24;
const INVOCATIONS: u32 = 64;
const MAX_DEPTH: u32 = 3;
/// No loop runs more often.
const MAX_ROUNDS: u32 = 3;
/// The values that a selector can have, in both of its types.
const SELECTORS: [i32; 6] = [-2, -1, 0, 1, 2, 3];

enum Condition {
    /// Takes a step, and tests a bit of the hash.
    Test(u32),
    And(Box<[Condition; 2]>),
    Or(Box<[Condition; 2]>),
    /// GLSL's `?:`.
    Choice(Box<[Condition; 3]>),
}

#[derive(Clone, Copy)]
enum LoopKind {
    /// Tests before each round, and takes a step after it.
    For,
    While,
    /// Tests after each round, as `do` and `break if` do.
    Do,
    /// Leaves only by `break`.
    Endless,
}

struct Case {
    /// `None` is the default.
    labels: Vec<Option<i32>>,
    body: Vec<Statement>,
    falls_through: bool,
}

enum Statement {
    Step(u32),
    If(Condition, [Vec<Statement>; 2]),
    Loop(LoopKind, Condition, Vec<Statement>),
    Switch { is_signed: bool, cases: Vec<Case> },
    Break,
    Continue,
    Return,
}

#[derive(Clone, Copy, Default)]
struct Place {
    depth: u32,
    is_in_loop: bool,
    is_in_switch: bool,
}

struct Generator {
    rng: Rng,
    language: Language,
}

impl Generator {
    fn condition(&mut self, depth: u32) -> Condition {
        let kinds = self.language.pick(6, 5);
        let kind = if depth < 2 { self.rng.u32(..kinds) } else { 0 };
        let mut part = |_| self.condition(depth + 1);
        match kind {
            3 => Condition::And(Box::new(std::array::from_fn(&mut part))),
            4 => Condition::Or(Box::new(std::array::from_fn(&mut part))),
            5 => Condition::Choice(Box::new(std::array::from_fn(&mut part))),
            _ => Condition::Test(self.rng.u32(1..1000)),
        }
    }

    /// Makes a few statements. With `may_jump`, the last may leave the block.
    fn block(&mut self, place: Place, may_jump: bool) -> Vec<Statement> {
        let mut block = Vec::new();
        for _ in 0..self.rng.u32(1..=2) {
            block.push(self.statement(place));
        }
        match self.rng.u32(..10) {
            _ if !may_jump => {}
            0 | 1 if place.is_in_loop || place.is_in_switch => block.push(Statement::Break),
            2 | 3 if place.is_in_loop => block.push(Statement::Continue),
            4 => block.push(Statement::Return),
            _ => {}
        }
        block
    }

    fn statement(&mut self, place: Place) -> Statement {
        let depth = place.depth + 1;
        let inner = Place { depth, ..place };
        match self.rng.u32(..5) {
            0 if depth <= MAX_DEPTH => {
                let arms = [self.block(inner, true), self.block(inner, true)];
                Statement::If(self.condition(0), arms)
            }
            1 | 2 if depth <= MAX_DEPTH => self.repeat(inner),
            3 if depth < MAX_DEPTH => self.switch(inner),
            4 => {
                let leaf = Place {
                    depth: MAX_DEPTH,
                    ..place
                };
                let is_nested = place.depth < MAX_DEPTH || self.rng.u32(..4) == 0;
                let taken = is_nested.then(|| self.block(leaf, true));
                Statement::If(self.condition(0), [taken.unwrap_or_default(), Vec::new()])
            }
            _ => Statement::Step(self.rng.u32(1..1000)),
        }
    }

    fn repeat(&mut self, place: Place) -> Statement {
        use LoopKind::{Do, Endless, For, While};
        let kind = [For, While, Do, Endless][self.rng.usize(..4)];
        let inner = Place {
            is_in_loop: true,
            ..place
        };
        Statement::Loop(kind, self.condition(1), self.block(inner, true))
    }

    fn switch(&mut self, place: Place) -> Statement {
        let inner = Place {
            is_in_switch: true,
            ..place
        };
        let mut values = SELECTORS.map(Some);
        self.rng.shuffle(&mut values);
        let mut labels = values[..self.rng.usize(..5)].to_vec();
        // WGSL always has a default.
        if self.language == Language::Wgsl || labels.is_empty() || self.rng.u32(..4) > 0 {
            labels.insert(self.rng.usize(..=labels.len()), None);
        }
        let mut cases = Vec::new();
        while !labels.is_empty() {
            let count = self.rng.usize(1..=labels.len().min(2));
            cases.push(Case {
                labels: labels.drain(..count).collect(),
                body: self.block(inner, true),
                falls_through: self.language == Language::Glsl && self.rng.bool(),
            });
        }
        let is_signed = self.rng.bool();
        Statement::Switch { is_signed, cases }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Break,
    Continue,
    Return,
}

struct Interpreter {
    hash: u32,
}

impl Interpreter {
    fn step(&mut self, number: u32) -> u32 {
        self.hash = (self.hash ^ number)
            .wrapping_mul(747_796_405)
            .wrapping_add(1);
        self.hash >> 20
    }

    fn test(&mut self, condition: &Condition) -> bool {
        match condition {
            Condition::Test(number) => self.step(*number) & 3 != 0,
            Condition::And(parts) => self.test(&parts[0]) && self.test(&parts[1]),
            Condition::Or(parts) => !self.test(&parts[0]) || !self.test(&parts[1]),
            Condition::Choice(parts) => {
                let chosen = if self.test(&parts[0]) { 1 } else { 2 };
                self.test(&parts[chosen])
            }
        }
    }

    fn run(&mut self, block: &[Statement]) -> Result<(), Jump> {
        for statement in block {
            match statement {
                Statement::Step(number) => _ = self.step(*number),
                Statement::If(condition, arms) => {
                    let arm = usize::from(!self.test(condition));
                    self.run(&arms[arm])?;
                }
                Statement::Loop(kind, condition, body) => self.repeat(*kind, condition, body)?,
                Statement::Switch { cases, .. } => match self.switch(cases) {
                    Err(Jump::Break) => {}
                    other => other?,
                },
                Statement::Break => return Err(Jump::Break),
                Statement::Continue => return Err(Jump::Continue),
                Statement::Return => return Err(Jump::Return),
            }
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        kind: LoopKind,
        condition: &Condition,
        body: &[Statement],
    ) -> Result<(), Jump> {
        for round in 0..MAX_ROUNDS {
            let is_tested = round > 0 || !matches!(kind, LoopKind::Do);
            if is_tested && !self.test(condition) {
                break;
            }
            match self.run(body) {
                Err(Jump::Break) => break,
                Err(Jump::Return) => return Err(Jump::Return),
                _ => {}
            }
            if let LoopKind::For = kind {
                self.step(round);
            }
        }
        Ok(())
    }

    fn switch(&mut self, cases: &[Case]) -> Result<(), Jump> {
        let selector = SELECTORS[self.step(0) as usize % SELECTORS.len()];
        let find = |label| cases.iter().position(|case| case.labels.contains(&label));
        let first = find(Some(selector)).or(find(None));
        for case in &cases[first.unwrap_or(cases.len())..] {
            self.run(&case.body)?;
            if !case.falls_through {
                break;
            }
        }
        Ok(())
    }
}

struct Printer {
    language: Language,
    loops: u32,
}

impl Printer {
    fn condition(condition: &Condition) -> String {
        match condition {
            Condition::Test(number) => format!("((advance({number}u) & 3u) != 0u)"),
            Condition::And(parts) => {
                let [left, right] = parts.each_ref().map(Self::condition);
                format!("({left} && {right})")
            }
            Condition::Or(parts) => {
                let [left, right] = parts.each_ref().map(Self::condition);
                format!("(!{left} || !{right})")
            }
            Condition::Choice(parts) => {
                let [test, if_true, if_false] = parts.each_ref().map(Self::condition);
                format!("({test} ? {if_true} : {if_false})")
            }
        }
    }

    fn block(&mut self, block: &[Statement]) -> String {
        let mut text = String::new();
        for statement in block {
            text += &match statement {
                Statement::Step(number) => format!("advance({number}u);"),
                Statement::If(condition, arms) => {
                    let [taken, other] = arms.each_ref().map(|arm| self.block(arm));
                    let mut text = format!("if {} {{\n{taken}}}", Self::condition(condition));
                    if !other.is_empty() {
                        text += &format!(" else {{\n{other}}}");
                    }
                    text
                }
                Statement::Loop(kind, condition, body) => self.repeat(*kind, condition, body),
                Statement::Switch { is_signed, cases } => self.switch(*is_signed, cases),
                Statement::Break => "break;".into(),
                Statement::Continue => "continue;".into(),
                Statement::Return => "return;".into(),
            };
            text.push('\n');
        }
        text
    }

    fn repeat(&mut self, kind: LoopKind, condition: &Condition, body: &[Statement]) -> String {
        self.loops += 1;
        let i = format!("i{}", self.loops);
        let start = format!("{} {i} = 0u;", self.language.pick("uint", "var"));
        let test = format!("{i} < {MAX_ROUNDS}u && {}", Self::condition(condition));
        let body = self.block(body);
        match (kind, self.language) {
            (LoopKind::For, Language::Glsl) => {
                format!("for ({start} {test}; advance({i}++)) {{\n{body}}}")
            }
            (LoopKind::For, Language::Wgsl) => {
                format!("for ({start} {test}; {i} = next_round({i})) {{\n{body}}}")
            }
            (LoopKind::While, _) => format!("{start} while ({test}) {{ {i}++;\n{body}}}"),
            (LoopKind::Do, Language::Glsl) => {
                format!("{start} do {{ {i}++;\n{body}}} while ({test});")
            }
            (LoopKind::Do, Language::Wgsl) => {
                format!("{start} loop {{\n{body}continuing {{ {i}++; break if !({test}); }} }}")
            }
            (LoopKind::Endless, language) => {
                let keyword = language.pick("for (;;)", "loop");
                format!("{start} {keyword} {{ if (!({test})) {{ break; }} {i}++;\n{body}}}")
            }
        }
    }

    fn switch(&mut self, is_signed: bool, cases: &[Case]) -> String {
        let mut selector = String::from("advance(0u) % 6u - 2u");
        if is_signed {
            selector = format!("{}({selector})", self.language.pick("int", "i32"));
        }
        let label = |label: &Option<i32>| match *label {
            Some(value) if is_signed => value.to_string(),
            Some(value) => format!("{}u", value as u32),
            None => "default".into(),
        };
        let mut text = format!("switch ({selector}) {{\n");
        for case in cases {
            let labels: Vec<String> = case.labels.iter().map(label).collect();
            let body = self.block(&case.body);
            if self.language == Language::Wgsl {
                text += &format!("case {}: {{\n{body}}}\n", labels.join(", "));
                continue;
            }
            for label in labels {
                text += &format!("case {label}: ").replace("case default", "default");
            }
            text += &format!("{{\n{body}}}\n");
            if !case.falls_through {
                text += "break;\n";
            }
        }
        text + "}"
    }
}

fn cell(language: Language, seed: u64) -> Cell {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        language,
    };
    let top = Place::default();
    let inner = Place { depth: 1, ..top };
    let program = [
        generator.repeat(inner),
        generator.switch(inner),
        generator.statement(top),
    ];
    let code = Printer { language, loops: 0 }.block(&program);
    let step = "hash = (hash ^ number) * 747796405u + 1u; return hash >> 20u;";
    let declarations = match language {
        Language::Glsl => {
            format!("uint hash; uint advance(uint number) {{ {step} }}\nvoid run() {{\n{code}}}")
        }
        Language::Wgsl => format!(
            "var<private> hash: u32; fn advance(number: u32) -> u32 {{ {step} }}
fn next_round(i: u32) -> u32 {{ advance(i); return i + 1u; }}\nfn run() {{\n{code}}}"
        ),
    };

    let input: Vec<u32> = (0..INVOCATIONS).map(|_| generator.rng.u32(..)).collect();
    let mut expected = Vec::new();
    for &hash in &input {
        let mut interpreter = Interpreter { hash };
        let ending = interpreter.run(&program);
        assert!(matches!(ending, Ok(()) | Err(Jump::Return)));
        expected.push(interpreter.hash);
    }
    Kernel::new(
        language,
        &declarations,
        "hash = a[me]; run(); b[me] = hash;",
    )
    .invocations(INVOCATIONS)
    .cell(&format!("program/{seed:02}"), &input, &expected)
}

pub fn cells() -> Vec<Cell> {
    let mut cells = Vec::new();
    for language in Language::ALL {
        cells.extend((0..PROGRAMS).map(|seed| cell(language, seed)));
    }
    cells
}
