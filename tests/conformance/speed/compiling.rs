//! Pipelines that compile while the program goes on.

use crate::harness::*;
use rhi_core::backend::settings;
use std::sync::{Arc, Mutex};

cases! {
    many_pipelines_at_once asking_does_not_wait_for_the_driver errors_are_those_of_the_blocking_call
    a_wait_does_not_need_a_free_thread shutting_down_ends_every_compilation
}

const STORE: &str = "layout(constant_id = 0) const uint value = 0u; buffer Result { uint result; };
    void main() { result = value; }";

fn storing(value: u32) -> ComputePipelineDesc {
    ComputePipelineDesc::new(&compute_shader(STORE)).constant("value", value)
}

fn many_pipelines_at_once(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let start = |value| gpu.new_compute_pipeline_async(storing(value));
    let compilations = Vec::from_iter((0..12).map(start));
    let result = gpu.zeros(1)?;
    let set = gpu.set([&result])?;
    for (value, compilation) in (0..).zip(compilations) {
        gpu.dispatch(&block_on(compilation)?, &set, 1)?;
        assert_eq!(gpu.read::<u32>(&result)?, [value]);
    }
    Ok(())
}

/// A device with one thread to compile on, which stops while the gate is locked.
fn behind_gate(gpu: &Gpu, gate: Arc<Mutex<()>>) -> Result<Gpu> {
    need_desktop("threads");
    let here = std::thread::current().id();
    let mut options = gpu.options().max_threads(2);
    settings(&mut options).hooks.before_call = Some(Arc::new(move |call| {
        if call == "create_pipeline" && std::thread::current().id() != here {
            drop(gate.lock());
        }
        Ok(())
    }));
    Ok(gpu.around(open_with(options)?))
}

fn a_wait_does_not_need_a_free_thread(gpu: &Gpu) -> Outcome {
    let gate = Arc::new(Mutex::new(()));
    let gpu = behind_gate(gpu, gate.clone())?;
    let closed_gate = gate.lock();
    let stuck = gpu.new_graphics_pipeline_async(painter(RGBA8));
    gpu.new_graphics_pipeline_async(painter(RGBA8)).wait()?;
    assert!(!stuck.is_ready()?);
    drop(closed_gate);
    Ok(())
}

fn asking_does_not_wait_for_the_driver(gpu: &Gpu) -> Outcome {
    let gate = Arc::new(Mutex::new(()));
    let gpu = &behind_gate(gpu, gate.clone())?;
    let closed_gate = gate.lock();
    let compilation = gpu.new_graphics_pipeline_async(painter(RGBA8));
    assert_eq!(gpu.picture(&gpu.texture_of("RG")?)?, "RG");
    assert!(!compilation.is_ready()?);
    drop(closed_gate);

    let pipeline = compilation.wait()?;
    assert!(compilation.is_ready()?);
    let texture = gpu.target(RGBA8, 4, 1)?;
    gpu.frame(|frame| {
        let mut pass = frame.render_pass(&cleared(&texture))?;
        fill(pass.set_pipeline(&pipeline), &columns(0..4, 0.0), 'Y')
    })?;
    assert_eq!(gpu.picture(&texture)?, "YYYY");
    Ok(())
}

fn errors_are_those_of_the_blocking_call(gpu: &Gpu) -> Outcome {
    let desc = painter(RGBA8).label("sky").constant("missing", 1);
    let error = gpu.new_graphics_pipeline(desc.clone()).unwrap_err();
    assert_eq!(gpu.new_graphics_pipeline_async(desc).wait(), Err(error));
    Ok(())
}

fn shutting_down_ends_every_compilation(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Compute)?;
    let gpu = gpu.another()?;
    let start = |value| gpu.new_compute_pipeline_async(storing(value));
    let compilations = Vec::from_iter((0..30).map(start));
    gpu.shutdown();
    for compilation in compilations {
        // A browser cannot wait for them in `shutdown`.
        assert!(compilation.is_ready() != Ok(false) || crate::harness::IN_BROWSER);
        if let Err(error) = compilation.wait() {
            assert_eq!(error.kind(), ErrorKind::ShutDown);
        }
    }
    fails(start(0).wait(), ErrorKind::ShutDown, &[]);
    assert_eq!(gpu.statistics().native_objects, 0);
    Ok(())
}
