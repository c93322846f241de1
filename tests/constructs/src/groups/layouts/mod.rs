//! The layouts of blocks: each shape, under each set of rules, in each kind of block.

mod run;
mod shapes;
mod source;
mod types;
mod uses;

use crate::cell::{Cell, Text};
use rhi::Stage;
use run::Expected;
use shapes::Shape;
use source::{Language, Program, Use};
use types::{Layout, Member, Rules, Type};

/// Every device has this many bytes of push constants.
const MAX_PUSH_CONSTANT_SIZE: usize = 128;

const USES: [(&str, Use); 5] = [
    ("uniform", Use::Uniform),
    ("read", Use::Read),
    ("write", Use::Write),
    ("push", Use::PushConstants),
    ("loose", Use::LooseUniforms),
];

pub fn cells() -> Vec<Cell> {
    let mut cells = uses::cells();
    for shape in shapes::for_glsl() {
        for rules in Rules::ALL {
            add_cells(&mut cells, Language::Glsl, rules, &shape);
        }
    }
    for shape in shapes::for_wgsl() {
        add_cells(&mut cells, Language::Wgsl, Rules::Std430, &shape);
    }
    cells
}

fn add_cells(cells: &mut Vec<Cell>, language: Language, rules: Rules, shape: &Shape) {
    for (use_name, usage) in USES {
        let name = match language {
            Language::Glsl => format!("layouts/glsl/{}/{}/{use_name}", shape.name, rules.name()),
            Language::Wgsl => format!("layouts/wgsl/{}/{use_name}", shape.name),
        };
        let mut program = Program {
            language,
            usage,
            rules,
            members: &shape.members,
        };
        if !can_declare(&program) {
            continue;
        }
        if usage != Use::PushConstants {
            cells.push(cell(name, &program));
            continue;
        }
        let mut parts = split_for_push_constants(&shape.members, rules);
        // All of a shape is tried under the usual rules, and its start under the others.
        if rules != Rules::Std430 {
            parts.truncate(1);
        }
        for (number, members) in parts.into_iter().enumerate() {
            program.members = members;
            cells.push(cell(format!("{name}/{number}"), &program));
        }
    }
}

fn cell(name: String, program: &Program<'_>) -> Cell {
    let text = match program.language {
        Language::Glsl => Text::glsl(Stage::Compute, program.text()),
        Language::Wgsl => Text::wgsl(program.text()),
    };
    let expected = Expected::new(program.usage, program.rules, program.members.to_vec());
    Cell::new(name, vec![text], move |rhi, shader| {
        expected.check(rhi, shader)
    })
}

/// Whether the language and rhi have such a block.
fn can_declare(program: &Program<'_>) -> bool {
    let members = program.members;
    let has_type = |is_wanted: &dyn Fn(&Type) -> bool| {
        let mut is_found = false;
        for member in members {
            member.ty.visit(&mut |ty| is_found |= is_wanted(ty));
        }
        is_found
    };
    let is_narrow = has_type(&|ty| matches!(ty, Type::Vector { scalar, .. } if scalar.size() < 4));
    let is_open = members.iter().any(|member| member.is_open);
    let is_qualified = members
        .iter()
        .any(|member| member.is_row_major || member.offset.is_some());
    match (program.language, program.usage) {
        (_, Use::Read | Use::Write) => true,
        _ if is_open => false,
        (Language::Glsl, Use::Uniform) => true,
        (Language::Glsl, Use::PushConstants) => !is_narrow,
        (Language::Glsl, Use::LooseUniforms) => {
            program.rules == Rules::Std140 && !is_qualified && !is_narrow
        }
        // WGSL refuses the arrays and structures to which std140 would add padding.
        (Language::Wgsl, Use::Uniform) => !has_type(&|ty| match ty {
            Type::Array { element, .. } => {
                !element.layout(Rules::Std430, false).size.is_multiple_of(16)
            }
            Type::Struct { .. } => !ty.layout(Rules::Std430, false).size.is_multiple_of(16),
            _ => false,
        }),
        (Language::Wgsl, Use::PushConstants) => {
            !is_narrow && !has_type(&|ty| matches!(ty, Type::Array { .. }))
        }
        (Language::Wgsl, Use::LooseUniforms) => false,
    }
}

/// Splits members into runs that fit. A member that is too large by itself is left out.
fn split_for_push_constants(mut members: &[Member], rules: Rules) -> Vec<&[Member]> {
    let mut parts = Vec::new();
    while !members.is_empty() {
        let fits = |&count: &usize| {
            Layout::of_members(&members[..count], rules, false).size <= MAX_PUSH_CONSTANT_SIZE
        };
        let count = (1..=members.len()).rfind(fits);
        parts.extend(count.map(|count| &members[..count]));
        members = &members[count.unwrap_or(1)..];
    }
    parts
}
