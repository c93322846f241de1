//! Phis, and the shapes of control flow that optimizers leave behind.

use super::kernel::{Kernel, digest, return_digest, simple};
use crate::cell::Cell;

pub fn cells() -> Vec<Cell> {
    vec![
        swapping_phis(),
        phi_after_its_loop(),
        composite_phis(),
        unreachable(),
        merge_blocks_first(),
        early_exit_from_selection(),
        same_targets(),
        conditional_fall_through(),
        exits_from_switch(),
        branches_in_continue(),
        switch_of_width("Int8", 8),
        switch_of_width("Int16", 16),
        switch_of_width("Int64", 64),
    ]
}

/// All the phis of a block take their values at once. The loop is one block, which is its own continue target.
fn swapping_phis() -> Cell {
    let body = format!(
        "%rounds = OpBitwiseAnd %uint %a %u3
        OpBranch %header
        %header = OpLabel
        %x = OpPhi %uint %a %entry %y %header
        %y = OpPhi %uint %b %entry %x %header
        %round = OpPhi %uint %u0 %entry %next %header
        %next = OpIAdd %uint %round %u1
        %goes_on = OpULessThan %bool %round %rounds
        OpLoopMerge %done %header None
        OpBranchConditional %goes_on %header %done 9 1
        %done = OpLabel
        {}",
        return_digest(&["%x", "%y"])
    );
    simple("flow/swapping_phis", &body, |a, b| {
        digest(&if a % 2 == 0 { [a, b] } else { [b, a] })
    })
}

/// After the loop, a phi has the value of the last round, and not the one that the next round would have had.
fn phi_after_its_loop() -> Cell {
    let body = format!(
        "%rounds = OpBitwiseAnd %uint %a %u7
        OpBranch %header
        %header = OpLabel
        %round = OpPhi %uint %u0 %entry %next %again
        %previous = OpPhi %uint %b %entry %round %again
        OpLoopMerge %done %again DontUnroll
        OpBranch %again
        %again = OpLabel
        %next = OpIAdd %uint %round %u1
        %is_last = OpUGreaterThanEqual %bool %round %rounds
        OpBranchConditional %is_last %done %header
        %done = OpLabel
        {}",
        return_digest(&["%round", "%previous", "%next"])
    );
    simple("flow/phi_after_its_loop", &body, |a, b| {
        let round = a & 7;
        digest(&[round, round.checked_sub(1).unwrap_or(b), round + 1])
    })
}

fn composite_phis() -> Cell {
    let body = format!(
        "%is_less = OpULessThan %bool %a %b
        %plain = OpCompositeConstruct %quad %a %u1 %u2 %u3
        OpSelectionMerge %done Flatten
        OpBranchConditional %is_less %less %done
        %less = OpLabel
        %changed = OpCompositeInsert %quad %b %plain 2
        %is_small = OpULessThan %bool %a %u4
        OpBranch %done
        %done = OpLabel
        %array = OpPhi %quad %changed %less %plain %entry
        %structure = OpPhi %pair %constant %less %undefined %entry
        %both = OpPhi %bool %is_small %less %false %entry
        %x = OpCompositeExtract %uint %array 2
        %y = OpCompositeExtract %uint %plain 2
        %member = OpCompositeExtract %uint %structure 0
        %z = OpSelect %uint %both %member %u0
        {}",
        return_digest(&["%x", "%y", "%z"])
    );
    let kernel = Kernel {
        declarations: "%undefined = OpUndef %pair
            %zeros = OpConstantNull %uvec3
            %constant = OpConstantComposite %pair %u9 %zeros",
        body: &body,
        ..Kernel::default()
    };
    kernel.cell("flow/composite_phis", |a, b| {
        let x = if a < b { b } else { 2 };
        let z = if a < b && a < 4 { 9 } else { 0 };
        digest(&[x, 2, z])
    })
}

/// Rust's `match` has an unreachable default. The merge block is unreachable when each case returns, and so is a block
/// that nothing branches to.
fn unreachable() -> Cell {
    let body = "%selector = OpBitwiseAnd %uint %a %u1
        OpSelectionMerge %merge None
        OpSwitch %selector %never 0 %even 1 %odd
        %never = OpLabel
        OpUnreachable
        %even = OpLabel
        %is_less = OpULessThan %bool %a %b
        OpSelectionMerge %inner_merge None
        OpBranchConditional %is_less %less %not_less
        %less = OpLabel
        OpReturnValue %u5
        %not_less = OpLabel
        OpReturnValue %u6
        %inner_merge = OpLabel
        OpUnreachable
        %odd = OpLabel
        OpReturnValue %b
        %merge = OpLabel
        OpUnreachable
        %dead = OpLabel
        OpReturnValue %u7";
    simple("flow/unreachable", body, |a, b| match a & 1 {
        0 if a < b => 5,
        0 => 6,
        _ => b,
    })
}

/// Blocks may come in any order in which each follows those that dominate it.
fn merge_blocks_first() -> Cell {
    let body = "%rounds = OpBitwiseAnd %uint %a %u7
        OpBranch %header
        %header = OpLabel
        %round = OpPhi %uint %u0 %entry %next %again
        %sum = OpPhi %uint %b %entry %new_sum %again
        %is_first = OpIEqual %bool %rounds %u0
        OpLoopMerge %done %again None
        OpBranchConditional %is_first %done %inside
        %done = OpLabel
        %result = OpPhi %uint %u9 %header %new_sum %again
        OpReturnValue %result
        %inside = OpLabel
        %is_early = OpULessThan %bool %round %u2
        OpSelectionMerge %joined None
        OpBranchConditional %is_early %early %late
        %joined = OpLabel
        %step = OpPhi %uint %u1 %early %u10 %late
        %new_sum = OpIAdd %uint %sum %step
        OpBranch %again
        %again = OpLabel
        %next = OpIAdd %uint %round %u1
        %goes_on = OpULessThan %bool %next %rounds
        OpBranchConditional %goes_on %header %done
        %late = OpLabel
        OpBranch %joined
        %early = OpLabel
        OpBranch %joined";
    simple("flow/merge_blocks_first", body, |a, b| match a & 7 {
        0 => 9,
        rounds => b.wrapping_add(rounds + 9 * rounds.saturating_sub(2)),
    })
}

/// A branch with no merge of its own skips the rest of an `if`.
fn early_exit_from_selection() -> Cell {
    let body = "%is_less = OpULessThan %bool %a %b
        OpSelectionMerge %done None
        OpBranchConditional %is_less %first %done
        %first = OpLabel
        %is_small = OpULessThan %bool %a %u2
        OpBranchConditional %is_small %done %second
        %second = OpLabel
        %is_middling = OpULessThan %bool %a %u5
        OpBranchConditional %is_middling %third %done
        %third = OpLabel
        OpBranch %done
        %done = OpLabel
        %result = OpPhi %uint %u0 %entry %u1 %first %u2 %second %u3 %third
        OpReturnValue %result";
    simple("flow/early_exit_from_selection", body, |a, b| match a {
        _ if a >= b => 0,
        ..2 => 1,
        2..5 => 3,
        _ => 2,
    })
}

/// Several values share a case, one shares the default, and one leads straight to the merge block.
fn same_targets() -> Cell {
    let body = "OpSelectionMerge %done None
        OpSwitch %a %other 1 %some 4294967295 %some 2 %done 3 %other 4 %some
        %some = OpLabel
        OpBranch %done
        %other = OpLabel
        OpBranch %done
        %done = OpLabel
        %result = OpPhi %uint %b %some %u7 %other %u8 %entry
        OpReturnValue %result";
    simple("flow/same_targets", body, |a, b| match a {
        1 | 4 | u32::MAX => b,
        2 => 8,
        _ => 7,
    })
}

/// One branch either leaves the switch or falls into the next case, which begins with a phi.
fn conditional_fall_through() -> Cell {
    let body = "%selector = OpBitwiseAnd %uint %a %u3
        OpSelectionMerge %done None
        OpSwitch %selector %done 1 %first 2 %second
        %first = OpLabel
        %is_less = OpULessThan %bool %a %b
        OpBranchConditional %is_less %done %second
        %second = OpLabel
        %base = OpPhi %uint %u10 %first %u20 %entry
        %sum = OpIAdd %uint %base %b
        OpBranch %done
        %done = OpLabel
        %result = OpPhi %uint %u0 %entry %u1 %first %sum %second
        OpReturnValue %result";
    simple("flow/conditional_fall_through", body, |a, b| match a & 3 {
        1 if a < b => 1,
        1 => b.wrapping_add(10),
        2 => b.wrapping_add(20),
        _ => 0,
    })
}

/// Cases leave the loop around their switch, and go on to its next round.
fn exits_from_switch() -> Cell {
    let body = "OpBranch %header
        %header = OpLabel
        %round = OpPhi %uint %a %entry %next %again
        %sum = OpPhi %uint %b %entry %new_sum %again
        OpLoopMerge %done %again None
        OpBranch %inside
        %inside = OpLabel
        %selector = OpBitwiseAnd %uint %round %u7
        OpSelectionMerge %joined None
        OpSwitch %selector %joined 2 %skip 5 %leave
        %skip = OpLabel
        OpBranch %again
        %leave = OpLabel
        OpBranch %done
        %joined = OpLabel
        %larger = OpIAdd %uint %sum %selector
        OpBranch %again
        %again = OpLabel
        %new_sum = OpPhi %uint %sum %skip %larger %joined
        %next = OpIAdd %uint %round %u1
        OpBranch %header
        %done = OpLabel
        OpReturnValue %sum";
    simple("flow/exits_from_switch", body, |a, b| {
        let selectors = (a & 7..).map(|round| round & 7);
        let added = selectors
            .take_while(|&selector| selector != 5)
            .filter(|&selector| selector != 2);
        b.wrapping_add(added.sum())
    })
}

/// The code between two rounds has an `if` of its own, and uses a value from the body.
fn branches_in_continue() -> Cell {
    let body = "%limit = OpBitwiseAnd %uint %a %u15
        OpBranch %header
        %header = OpLabel
        %count = OpPhi %uint %u0 %entry %next %latch
        %is_within = OpULessThan %bool %count %u12
        OpLoopMerge %done %again None
        OpBranchConditional %is_within %inside %done
        %inside = OpLabel
        %is_early = OpULessThan %bool %count %u3
        OpBranch %again
        %again = OpLabel
        OpSelectionMerge %latch None
        OpBranchConditional %is_early %early %latch
        %early = OpLabel
        OpBranch %latch
        %latch = OpLabel
        %step = OpPhi %uint %u1 %early %u4 %again
        %next = OpIAdd %uint %count %step
        %goes_on = OpULessThan %bool %next %limit
        OpBranchConditional %goes_on %header %done
        %done = OpLabel
        %result = OpPhi %uint %u30 %header %next %latch
        OpReturnValue %result";
    simple("flow/branches_in_continue", body, |a, _| {
        let mut counts = [1, 2, 3, 7, 11, 15].into_iter();
        counts.find(|&count| count >= a & 15).unwrap_or(30)
    })
}

/// Rust matches on integers of any width.
fn switch_of_width(capability: &str, bits: u32) -> Cell {
    // The selector is the signed `a`, so that the high word of a 64-bit one matters.
    let cases = if bits == 64 {
        "!3 !0 %three !4294967295 !4294967295 %minus_one !5 !1 %three"
    } else {
        "3 %three -1 %minus_one"
    };
    let body = format!(
        "%signed = OpBitcast %int %a
        %selector = OpSConvert %sized %signed
        OpSelectionMerge %done None
        OpSwitch %selector %done {cases}
        %three = OpLabel
        OpBranch %done
        %minus_one = OpLabel
        OpBranch %done
        %done = OpLabel
        %result = OpPhi %uint %u0 %entry %u1 %three %u2 %minus_one
        OpReturnValue %result"
    );
    let kernel = Kernel {
        preamble: &format!("OpCapability {capability}"),
        declarations: &format!("%sized = OpTypeInt {bits} 1"),
        body: &body,
        ..Kernel::default()
    };
    kernel.cell(&format!("flow/switch_on_{bits}_bits"), |a, _| {
        let unused_bits = 32u32.saturating_sub(bits);
        match (a << unused_bits) as i32 >> unused_bits {
            3 => 1,
            -1 => 2,
            _ => 0,
        }
    })
}
