//! Buffers that shaders reach by their addresses.

use crate::harness::*;

cases! { a_chain_of_dispatches_is_ordered a_linked_list vertices_by_address misuse }

const DOUBLE: &str = "
    #extension GL_EXT_buffer_reference : require
    layout(local_size_x = 64) in;
    layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
    layout(push_constant) uniform Places { Words from; Words to; };
    void main() { to.words[gl_GlobalInvocationID.x] = 2 * from.words[gl_GlobalInvocationID.x] + 1; }";

fn a_chain_of_dispatches_is_ordered(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::BufferAddresses)?;
    const SIZE: u64 = 4 << 12;
    let pipeline = gpu.compute(DOUBLE)?;
    let arena = gpu.new_buffer(BufferUsage::ADDRESS, 9 * SIZE)?;
    let address = arena.address()?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        pass.set_pipeline(&pipeline);
        for from in (0..8).map(|step| step * SIZE) {
            let to = from + SIZE;
            // SAFETY: the shader reads and writes just these words.
            unsafe {
                pass.declare_buffers(&[arena.slice(from..to)], &[arena.slice(to..to + SIZE)])
            };
            pass.set_push_constants(&[address + from, address + to])
                .dispatch(64, 1, 1)?;
        }
        Ok(())
    })?;
    for (step, words) in gpu.read::<u32>(&arena)?.chunks(1 << 12).enumerate() {
        assert!(
            words.iter().all(|&word| word == (1 << step) - 1),
            "step {step}"
        );
    }
    Ok(())
}

/// The frame keeps the nodes alive, which are dropped before it is submitted.
fn a_linked_list(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::BufferAddresses)?;
    let pipeline = gpu.compute(
        "#extension GL_EXT_buffer_reference : require
        layout(local_size_x = 1) in;
        layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 8) readonly buffer Node { Node next; uint digit; };
        layout(binding = 0) buffer Head { Node first; uint number; };
        void main() {
            for (Node node = first; node.digit != 0; node = node.next) { number = 10 * number + node.digit; }
        }",
    )?;
    let mut nodes = Vec::new();
    let mut first = 0;
    for digit in 0..=4 {
        let node = gpu.new_buffer_with(BufferUsage::ADDRESS, &[first, digit])?;
        first = node.address()?;
        nodes.push(node);
    }
    let head = gpu.buffer(&[first, 0])?;
    gpu.frame(|frame| {
        let mut pass = frame.compute_pass();
        // SAFETY: the shader reads the nodes, and nothing else by an address.
        unsafe {
            pass.declare_buffers(
                &Vec::from_iter(nodes.iter().map(|node| node.slice(..))),
                &[],
            )
        };
        pass.set_pipeline(&pipeline)
            .set_shader_resources(&gpu.set([&head])?)
            .dispatch(1, 1, 1)?;
        nodes.clear();
        gpu.new_buffer_with(BufferUsage::ADDRESS, &[0_u64; 2])
            .map(drop)
    })?;
    assert_eq!(gpu.read::<u64>(&head)?[1], 4321);
    Ok(())
}

fn vertices_by_address(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::BufferAddresses)?;
    let vertex = "
        #extension GL_EXT_buffer_reference : require
        #extension GL_EXT_scalar_block_layout : require
        layout(buffer_reference, scalar, buffer_reference_align = 4) readonly buffer Mesh { vec3 positions[]; };
        layout(push_constant) uniform Object { Mesh mesh; };
        void main() { gl_Position = vec4(mesh.positions[gl_VertexIndex], 1); }";
    let green = "layout(location = 0) out vec4 color; void main() { color = vec4(0, 1, 0, 1); }";
    let mesh = gpu.new_buffer_with(BufferUsage::ADDRESS, &columns(1..3, 0.0))?;
    let picture = gpu.drawn([4, 1], pipeline_desc(vertex, green, RGBA8), |pass| {
        // SAFETY: the shader reads these six vertices.
        unsafe { pass.declare_buffers(&[mesh.slice(..)], &[]) };
        pass.set_push_constants(&mesh.address()?).draw(0..6, 0..1)
    })?;
    assert_eq!(picture, ".GG.");
    Ok(())
}

fn misuse(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    if !gpu.has(Feature::BufferAddresses) {
        let missing = ErrorKind::MissingFeature(Feature::BufferAddresses);
        fails(gpu.compute(DOUBLE), missing, &[]);
        fails(
            gpu.new_buffer(BufferUsage::ADDRESS, 4)
                .and_then(|buffer| buffer.address()),
            missing,
            &[],
        );
        return Ok(());
    }
    let plain = gpu.zeros(64)?;
    fails(plain.address(), ErrorKind::InvalidInput, &["ADDRESS"]);
    let pipeline = gpu.compute(DOUBLE)?;
    let mut frame = gpu.begin_frame()?;
    let mut pass = frame.compute_pass();
    pass.set_pipeline(&pipeline).set_push_constants(&[0_u64; 2]);
    fails(
        pass.dispatch(1, 1, 1),
        ErrorKind::Binding,
        &["declare_buffers"],
    );
    // SAFETY: nothing runs.
    unsafe { pass.declare_buffers(&[plain.slice(..)], &[]) };
    fails(
        pass.dispatch(1, 1, 1),
        ErrorKind::InvalidInput,
        &["ADDRESS"],
    );
    Ok(())
}
