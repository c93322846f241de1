//! Slices of one buffer that do not overlap behave like buffers of their own.

use super::arena::{Arena, SLOT, SLOT_WORDS, run_once};
use super::buffers::PLACEMENTS;
use crate::harness::*;

cases! {
    read_and_write two_writes uniform_and_write arguments_and_write across_two_sets dynamic_offsets
    a_list_runs_twice a_chain_in_one_frame a_chain_across_frames many_jobs_with_uploads
    unwritten_slices_are_zero unwritten_uniforms_are_zero written_uniforms_conflict written_arguments_conflict
}

/// Stores the sum of bindings 0 and 1 in binding 2.
pub const ADD: &str = "
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer A { uint a[]; };
    layout(binding = 1) readonly buffer B { uint b[]; };
    layout(binding = 2) writeonly buffer C { uint c[]; };
    void main() { uint i = gl_LocalInvocationID.x; c[i] = a[i] + b[i]; }";

/// Adds the second word of binding 0 to each word of binding 1.
const ADD_UNIFORM: &str = "
    layout(local_size_x = 64) in;
    layout(binding = 0) uniform Step { uint unused; uint added; };
    layout(binding = 1) buffer Numbers { uint n[]; };
    void main() { n[gl_LocalInvocationID.x] += added; }";

/// Each workgroup adds 1 to its own word.
const COUNT_GROUPS: &str =
    "layout(binding = 0) buffer Counts { uint n[]; }; void main() { n[gl_WorkGroupID.x] += 1; }";

fn read_and_write(gpu: &Gpu) -> Outcome {
    let add = gpu.compute(ADD)?;
    let mut arena = Arena::numbered(gpu, 4)?;
    gpu.dispatch(&add, &arena.set(gpu, &[1, 3, 2])?, 1)?;
    arena.expect(2, |i| 4000 + 2 * i);
    arena.check(gpu)
}

fn two_writes(gpu: &Gpu) -> Outcome {
    let swap = gpu.compute(
        "layout(local_size_x = 64) in;
        layout(binding = 0) restrict buffer A { uint a[]; };
        layout(binding = 1) restrict buffer B { uint b[]; };
        void main() { uint i = gl_LocalInvocationID.x; uint old = a[i]; a[i] = b[i]; b[i] = old; }",
    )?;
    let mut arena = Arena::numbered(gpu, 4)?;
    gpu.dispatch(&swap, &arena.set(gpu, &[2, 1])?, 1)?;
    arena.expect(1, |i| 2000 + i);
    arena.expect(2, |i| 1000 + i);
    arena.check(gpu)
}

fn uniform_and_write(gpu: &Gpu) -> Outcome {
    let add = gpu.compute(ADD_UNIFORM)?;
    let mut arena = Arena::numbered(gpu, 3)?;
    // Each dispatch takes its uniforms from what the one before has written.
    gpu.frame(|frame| {
        run_once(frame, &add, &arena.set(gpu, &[1, 2])?)?;
        run_once(frame, &add, &arena.set(gpu, &[2, 0])?)?;
        run_once(frame, &add, &arena.set(gpu, &[0, 1])?)
    })?;
    arena.expect(2, |i| 2000 + i + 1001);
    arena.expect(0, |i| i + 3002);
    arena.expect(1, |i| 1000 + i + 3003);
    arena.check(gpu)
}

fn arguments_and_write(gpu: &Gpu) -> Outcome {
    let count = gpu.compute(COUNT_GROUPS)?;
    let mut arena = Arena::unwritten(gpu, 3, Placement::Device)?;
    gpu.frame(|frame| {
        arena.upload(frame, 1, &[9, 3, 1, 1])?;
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&count);
        // Only the twelve bytes of the arguments count, though the slice goes on over the written slot.
        pass.set_shader_resources(&arena.set(gpu, &[2])?)
            .dispatch_indirect(arena.buffer.slice(u64::from(SLOT) + 4..))?;
        // That has written the arguments for one workgroup.
        pass.set_shader_resources(&arena.set(gpu, &[0])?)
            .dispatch_indirect(arena.slot(2))
    })?;
    arena.expect_start(2, &[1, 1, 1]);
    arena.expect_start(0, &[1]);
    arena.check(gpu)
}

fn across_two_sets(gpu: &Gpu) -> Outcome {
    let pipeline = gpu.compute(
        "layout(local_size_x = 64) in;
        layout(set = 0, binding = 0) readonly buffer A { uint a[]; };
        layout(set = 0, binding = 1) uniform B { uint b; };
        layout(set = 2, binding = 0) writeonly buffer C { uint c[]; };
        void main() { uint i = gl_LocalInvocationID.x; c[i] = a[i] + b; }",
    )?;
    let mut arena = Arena::numbered(gpu, 4)?;
    let mut other = Arena::numbered(gpu, 1)?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&pipeline)
            .set_shader_resources(&arena.set(gpu, &[1, 2])?);
        // The first set stays bound, and shares its buffer with every other dispatch.
        for output in [arena.slot(0), other.slot(0), arena.slot(3)] {
            let set = gpu.new_shader_resource_bindings([Binding::buffer(0, output)])?;
            pass.set_shader_resources_at(2, &set, &[])
                .dispatch(1, 1, 1)?;
        }
        Ok(())
    })?;
    arena.expect(0, |i| 3000 + i);
    arena.expect(3, |i| 3000 + i);
    other.expect(0, |i| 3000 + i);
    arena.check(gpu)?;
    other.check(gpu)
}

/// A pipeline of [`ADD_UNIFORM`] whose bindings both take a dynamic offset.
fn add_uniform_at_offsets(gpu: &Gpu) -> Result<ComputePipeline> {
    let desc = ComputePipelineDesc::new(&compute_shader(ADD_UNIFORM))
        .dynamic_offset(0, 0)
        .dynamic_offset(0, 1);
    gpu.new_compute_pipeline(desc)
}

fn dynamic_offsets(gpu: &Gpu) -> Outcome {
    let add = add_uniform_at_offsets(gpu)?;
    let mut arena = Arena::numbered(gpu, 4)?;
    let set = arena.set(gpu, &[1, 0])?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&add);
        for offsets in [[0, 2 * SLOT], [SLOT, 3 * SLOT], [2 * SLOT, 0]] {
            pass.set_shader_resources_at(0, &set, &offsets)
                .dispatch(1, 1, 1)?;
        }
        Ok(())
    })?;
    arena.expect(2, |i| 2000 + i + 1001);
    arena.expect(3, |i| 3000 + i + 3002);
    arena.expect(0, |i| i + 6003);
    arena.check(gpu)
}

fn a_list_runs_twice(gpu: &Gpu) -> Outcome {
    let add = gpu.compute(ADD)?;
    let add_uniform = gpu.compute(ADD_UNIFORM)?;
    let mut arena = Arena::numbered(gpu, 3)?;
    let mut recorder = gpu.begin_command_list()?;
    run_once(&mut recorder, &add_uniform, &arena.set(gpu, &[0, 1])?)?;
    run_once(&mut recorder, &add, &arena.set(gpu, &[0, 1, 2])?)?;
    let list = recorder.finish()?;

    // Each run has to read the uniforms as they are by then.
    gpu.frame(|frame| {
        frame.run(&list)?;
        frame.fill_buffer(arena.slot(0), 20)?;
        frame.run(&list)
    })?;
    arena.expect(0, |_| 20);
    arena.expect(1, |i| 1021 + i);
    arena.expect(2, |i| 1041 + i);
    arena.check(gpu)?;

    gpu.frame(|frame| frame.run(&list))?;
    arena.expect(1, |i| 1041 + i);
    arena.expect(2, |i| 1061 + i);
    arena.check(gpu)
}

/// Runs twelve steps of a Fibonacci sequence around three slots, and waits for no frame.
fn run_chain(gpu: &Gpu, steps_per_frame: u32) -> Outcome {
    let add = gpu.compute(ADD)?;
    let mut arena = Arena::numbered(gpu, 3)?;
    let mut frame = gpu.begin_frame()?;
    for step in 0..12 {
        let slots = [step % 3, (step + 1) % 3, (step + 2) % 3];
        run_once(&mut frame, &add, &arena.set(gpu, &slots)?)?;
        if (step + 1) % steps_per_frame == 0 {
            frame.submit()?;
            frame = gpu.begin_frame()?;
        }
    }
    frame.end()?;
    arena.expect(2, |i| 55 * i + 89 * (1000 + i));
    arena.expect(0, |i| 89 * i + 144 * (1000 + i));
    arena.expect(1, |i| 144 * i + 233 * (1000 + i));
    arena.check(gpu)
}

fn a_chain_in_one_frame(gpu: &Gpu) -> Outcome {
    run_chain(gpu, 12)
}

fn a_chain_across_frames(gpu: &Gpu) -> Outcome {
    run_chain(gpu, 1)?;
    run_chain(gpu, 2)
}

fn many_jobs_with_uploads(gpu: &Gpu) -> Outcome {
    const JOBS: u32 = 40;
    let add = gpu.compute(ADD_UNIFORM)?;
    for placement in PLACEMENTS {
        let mut arena = Arena::unwritten(gpu, 2 * JOBS, placement)?;
        // The second frame overwrites uniforms that the first may still be reading.
        for added in [100, 2000] {
            let mut frame = gpu.begin_frame()?;
            for job in 0..JOBS {
                arena.upload(&mut frame, 2 * job, &[0, added + job])?;
                run_once(&mut frame, &add, &arena.set(gpu, &[2 * job, 2 * job + 1])?)?;
            }
            frame.submit()?;
        }
        for job in 0..JOBS {
            arena.expect(2 * job + 1, |_| 2100 + 2 * job);
        }
        arena.check(gpu)?;
    }
    Ok(())
}

fn unwritten_slices_are_zero(gpu: &Gpu) -> Outcome {
    let add = gpu.compute(ADD)?;
    for placement in PLACEMENTS {
        let mut arena = Arena::unwritten(gpu, 8, placement)?;
        gpu.frame(|frame| {
            arena.upload(frame, 1, &[5, 6, 7])?;
            run_once(frame, &add, &arena.set(gpu, &[0, 1, 2])?)
        })?;
        arena.expect_start(2, &[5, 6, 7]);
        gpu.frame(|frame| {
            frame.fill_buffer(arena.slot(4), 9)?;
            // The binding is longer than what the shader writes of it.
            let set = gpu.new_shader_resource_bindings([
                Binding::buffer(0, arena.slot(3)),
                Binding::buffer(1, arena.slot(4)),
                Binding::buffer(2, arena.slots(5, 2)),
            ])?;
            run_once(frame, &add, &set)
        })?;
        arena.expect(4, |_| 9);
        arena.expect(5, |_| 9);
        arena.check(gpu)?;
    }
    Ok(())
}

fn unwritten_uniforms_are_zero(gpu: &Gpu) -> Outcome {
    let add = gpu.compute(ADD_UNIFORM)?;
    let mut arena = Arena::unwritten(gpu, 3, Placement::Device)?;
    let mut recorder = gpu.begin_command_list()?;
    arena.upload(&mut recorder, 1, &[7; SLOT_WORDS as usize])?;
    run_once(&mut recorder, &add, &arena.set(gpu, &[2, 1])?)?;
    let list = recorder.finish()?;
    gpu.frame(|frame| frame.run(&list))?;
    arena.check(gpu)
}

fn written_uniforms_conflict(gpu: &Gpu) -> Outcome {
    let add = add_uniform_at_offsets(gpu)?;
    let mut arena = Arena::numbered(gpu, 2)?;
    let set = arena.set(gpu, &[0, 0])?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&add);
        fails(
            pass.set_shader_resources_at(0, &set, &[SLOT, SLOT])
                .dispatch(1, 1, 1),
            ErrorKind::UsageConflict,
            &["a uniform buffer", "is written", "do not overlap"],
        );
        pass.set_shader_resources_at(0, &set, &[SLOT, 0])
            .dispatch(1, 1, 1)
    })?;
    arena.expect(0, |i| i + 1001);
    arena.check(gpu)
}

fn written_arguments_conflict(gpu: &Gpu) -> Outcome {
    let count = gpu.compute(COUNT_GROUPS)?;
    let mut arena = Arena::unwritten(gpu, 2, Placement::Device)?;
    let arguments = u64::from(SLOT) - 12;
    gpu.frame(|frame| {
        arena.upload(frame, 0, &[1; SLOT_WORDS as usize])?;
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&count)
            .set_shader_resources(&arena.set(gpu, &[1])?);
        fails(
            pass.dispatch_indirect(arena.buffer.slice(arguments + 4..)),
            ErrorKind::UsageConflict,
            &["indirect arguments", "is written", "do not overlap"],
        );
        pass.dispatch_indirect(arena.buffer.slice(arguments..))
    })?;
    arena.expect_start(1, &[1]);
    arena.check(gpu)
}
