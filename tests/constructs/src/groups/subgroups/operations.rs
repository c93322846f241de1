//! The families of subgroup operations, each with its model.

use super::harness::{Operation, View};
use super::types::{BOOL, Kind, MASK, Operator, Type, UINT};
use crate::groups::flow::kernel::Language;
use std::ops::Range;

fn truth(is_true: bool) -> Option<Vec<u64>> {
    Some(vec![is_true.into()])
}

fn number(number: u32) -> Option<Vec<u64>> {
    Some(vec![number.into()])
}

fn words(mask: u128) -> Option<Vec<u64>> {
    let word = |position: u32| u64::from((mask >> (32 * position)) as u32);
    Some((0..4).map(word).collect())
}

fn lanes_below(end: u32) -> u128 {
    u128::MAX.checked_shr(128 - end).unwrap_or(0)
}

/// The mask of the active lanes whose boolean is true.
fn ballot(view: &View<'_>) -> u128 {
    let lanes = view.active.iter().filter(|(_, value)| value[0] != 0);
    lanes.map(|(lane, _)| 1 << lane).sum()
}

fn first_lane(view: &View<'_>) -> Option<u32> {
    view.active.keys().next().copied()
}

/// An operation that gives the value of another lane, which is undefined unless that one is active.
fn gather(expression: &str, ty: Type, source: fn(&View<'_>) -> Option<u32>) -> Operation {
    Operation::new(expression, ty, move |view| {
        view.active.get(&source(view)?).cloned()
    })
}

/// An operation that combines the active ones among some lanes.
fn fold(
    expression: String,
    ty: Type,
    operator: Operator,
    lanes: impl Fn(&View<'_>) -> Range<u32> + 'static,
) -> Operation {
    Operation::new(expression, ty, move |view| {
        let mut result = vec![operator.identity(ty); ty.len];
        for (_, value) in view.active.range(lanes(view)) {
            for (total, &component) in result.iter_mut().zip(value) {
                *total = operator.apply(ty, *total, component);
            }
        }
        Some(result)
    })
}

pub fn elect() -> Operation {
    Operation::new("subgroupElect()", BOOL, |view| {
        truth(first_lane(view) == Some(view.lane))
    })
}

pub fn vote(language: Language, ty: Type) -> Vec<Operation> {
    let mut operations = Vec::new();
    if language == Language::Glsl {
        operations.push(Operation::new("subgroupAllEqual(value)", BOOL, |view| {
            let own = &view.active[&view.lane];
            truth(view.active.values().all(|value| value == own))
        }));
    }
    if ty == BOOL {
        operations.push(Operation::new("subgroupAll(value)", BOOL, |view| {
            truth(view.active.values().all(|value| value[0] != 0))
        }));
        operations.push(Operation::new("subgroupAny(!value)", BOOL, |view| {
            truth(view.active.values().any(|value| value[0] == 0))
        }));
    }
    operations
}

pub fn arithmetic(language: Language, ty: Type) -> Vec<Operation> {
    let mut operations = Vec::new();
    if language == Language::Wgsl && ty.kind == Kind::Bool {
        return operations;
    }
    for &operator in ty.operators() {
        let call = |scan: &str| format!("subgroup{scan}{operator:?}(value)");
        operations.push(fold(call(""), ty, operator, |view| 0..view.size));
        if language == Language::Glsl || matches!(operator, Operator::Add | Operator::Mul) {
            operations.push(fold(call("Inclusive"), ty, operator, |view| {
                0..view.lane + 1
            }));
            operations.push(fold(call("Exclusive"), ty, operator, |view| 0..view.lane));
        }
    }
    operations
}

/// No cluster may be larger than a subgroup, and those have at least four lanes.
pub fn clustered(language: Language, ty: Type) -> Vec<Operation> {
    let mut operations = Vec::new();
    if language == Language::Wgsl {
        return operations;
    }
    for (&operator, size) in ty.operators().iter().zip([4, 2, 4, 4, 2, 1, 4]) {
        let expression = format!("subgroupClustered{operator:?}(value, {size}u)");
        operations.push(fold(expression, ty, operator, move |view| {
            let start = view.lane / size * size;
            start..start + size
        }));
    }
    operations
}

pub fn broadcast(ty: Type) -> Vec<Operation> {
    vec![
        gather("subgroupBroadcastFirst(value)", ty, first_lane),
        gather("subgroupBroadcast(value, 3u)", ty, |_| Some(3)),
    ]
}

pub fn shuffle(ty: Type) -> Vec<Operation> {
    vec![
        gather(
            "subgroupShuffle(value, (3u * lane + 1u) % size)",
            ty,
            |view| Some((3 * view.lane + 1) % view.size),
        ),
        gather("subgroupShuffleXor(value, 3u)", ty, |view| {
            Some(view.lane ^ 3)
        }),
    ]
}

pub fn relative(ty: Type) -> Vec<Operation> {
    vec![
        gather("subgroupShuffleUp(value, 2u)", ty, |view| {
            view.lane.checked_sub(2)
        }),
        gather("subgroupShuffleDown(value, 1u)", ty, |view| {
            Some(view.lane + 1)
        }),
    ]
}

pub fn quad(language: Language, ty: Type) -> Vec<Operation> {
    let [broadcast, horizontal, vertical, diagonal] = language.pick(
        [
            "subgroupQuadBroadcast(value, 2u)",
            "subgroupQuadSwapHorizontal(value)",
            "subgroupQuadSwapVertical(value)",
            "subgroupQuadSwapDiagonal(value)",
        ],
        [
            "quadBroadcast(value, 2u)",
            "quadSwapX(value)",
            "quadSwapY(value)",
            "quadSwapDiagonal(value)",
        ],
    );
    vec![
        gather(broadcast, ty, |view| Some(view.lane & !3 | 2)),
        gather(horizontal, ty, |view| Some(view.lane ^ 1)),
        gather(vertical, ty, |view| Some(view.lane ^ 2)),
        gather(diagonal, ty, |view| Some(view.lane ^ 3)),
    ]
}

/// The ballot of a boolean `value`.
pub fn plain_ballot() -> Operation {
    Operation::new("subgroupBallot(value)", MASK, |view| words(ballot(view)))
}

/// GLSL's functions of a ballot, or of its complement, which also has bits for lanes that do not exist.
pub fn ballot_functions(is_complement: bool) -> Vec<Operation> {
    let argument = if is_complement {
        "~subgroupBallot(value)"
    } else {
        "subgroupBallot(value)"
    };
    let function = |call: &str, ty, model: fn(u128, &View<'_>) -> Option<Vec<u64>>| {
        Operation::new(call.replace('#', argument), ty, move |view| {
            let flipped = if is_complement { u128::MAX } else { 0 };
            model((ballot(view) ^ flipped) & lanes_below(view.size), view)
        })
    };
    vec![
        function("subgroupInverseBallot(#)", BOOL, |mask, view| {
            truth(mask >> view.lane & 1 != 0)
        }),
        function(
            "subgroupBallotBitExtract(#, size - 1u - lane)",
            BOOL,
            |mask, view| truth(mask >> (view.size - 1 - view.lane) & 1 != 0),
        ),
        function("subgroupBallotBitCount(#)", UINT, |mask, _| {
            number(mask.count_ones())
        }),
        function("subgroupBallotInclusiveBitCount(#)", UINT, |mask, view| {
            number((mask & lanes_below(view.lane + 1)).count_ones())
        }),
        function("subgroupBallotExclusiveBitCount(#)", UINT, |mask, view| {
            number((mask & lanes_below(view.lane)).count_ones())
        }),
        function("subgroupBallotFindLSB(#)", UINT, |mask, _| {
            number((mask != 0).then(|| mask.trailing_zeros())?)
        }),
        function("subgroupBallotFindMSB(#)", UINT, |mask, _| {
            number(mask.checked_ilog2()?)
        }),
    ]
}

pub fn masks() -> Vec<Operation> {
    let mask = |name: &str, lanes: fn(&View<'_>) -> Range<u32>| {
        Operation::new(format!("gl_Subgroup{name}Mask"), MASK, move |view| {
            words(lanes(view).map(|lane| 1 << lane).sum())
        })
    };
    vec![
        mask("Eq", |view| view.lane..view.lane + 1),
        mask("Lt", |view| 0..view.lane),
        mask("Le", |view| 0..view.lane + 1),
        mask("Gt", |view| view.lane + 1..view.size),
        mask("Ge", |view| view.lane..view.size),
    ]
}

/// The ids of an invocation, in a workgroup of this size.
pub fn invocation_ids([width, height, depth]: [u32; 3]) -> Vec<Operation> {
    let ty = Type::new(Kind::Uint, 32, 3);
    let id = move |view: &View<'_>, origin: u32| {
        let row = view.invocation / width;
        let id = [origin + view.invocation % width, row % height, row / height];
        Some(id.map(u64::from).to_vec())
    };
    vec![
        Operation::new("gl_LocalInvocationID", ty, move |view| id(view, 0)),
        Operation::new("gl_GlobalInvocationID", ty, move |view| {
            id(view, view.workgroup * width)
        }),
        Operation::new("gl_WorkGroupSize", ty, move |_| {
            Some([width, height, depth].map(u64::from).to_vec())
        }),
    ]
}

/// A call of `exchange`, which passes `value` through memory to the next lane.
pub fn exchange() -> Operation {
    gather(
        "exchange(value, subgroup, lane, size, group)",
        UINT,
        |view| Some(view.lane ^ 1),
    )
}
