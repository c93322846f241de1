//! Planted faults, whose command a comparison has to name.

use super::{File, contestant, triple_thrice};
use crate::harness::*;
use rhi_replay::{Comparison, Contestant, Criteria, Finding, Tolerance};

cases! { a_sound_program_agrees a_race a_device_that_differs_from_itself a_reliance_on_the_subgroup_size a_broken_backend
a_device_that_lacks_a_feature a_number_that_kinds_share a_later_difference_follows_an_ignored_one }

fn compare(file: &File, contestants: Vec<Contestant<'_>>) -> Result<Comparison> {
    compare_ignoring(file, contestants, &[])
}

fn compare_ignoring(
    file: &File,
    contestants: Vec<Contestant<'_>>,
    ignored: &[String],
) -> Result<Comparison> {
    let criteria = Criteria {
        tolerance: Tolerance::DEFAULT,
        ignored,
    };
    rhi_replay::compare(&file.open()?, contestants, criteria, &|| ())
}

/// Captures a sound frame, and then one whose second dispatch of three runs `source`.
fn planted(gpu: &Gpu, source: &str, groups: u32) -> Result<File> {
    File::of(gpu, gpu.options(), |gpu| {
        let block = "layout(binding = 0) buffer Tally { uint count; uint order[]; };";
        let sound = gpu.compute(&format!("{block} void main() {{ count = 0u; }}"))?;
        let shader = compute_shader(&source.replace("BLOCK", block));
        let faulty = gpu.new_compute_pipeline(ComputePipelineDesc::new(&shader).label("faulty"))?;
        let tally = gpu.new_buffer(
            BufferDesc::new(ANY_USE).label("tally"),
            4 + 4 * u64::from(groups),
        )?;
        let set = gpu.set([&tally])?;
        gpu.dispatch(&sound, &set, 1)?;
        gpu.frame(|frame| {
            let mut pass = frame.compute_pass();
            pass.set_shader_resources(&set);
            pass.set_pipeline(&sound).dispatch(1, 1, 1)?;
            pass.set_pipeline(&faulty).dispatch(groups, 1, 1)?;
            pass.set_pipeline(&sound).dispatch(1, 1, 1)
        })
    })
}

#[track_caller]
fn expect_planted(finding: &Finding, element: &str) {
    assert_eq!(finding.frame, Some(1));
    assert!(
        finding.command.contains("dispatch 1") && finding.command.contains("faulty"),
        "{}",
        finding.command
    );
    assert!(finding.resource.contains("tally"), "{}", finding.resource);
    assert!(
        finding.difference.element.contains(element),
        "{}",
        finding.difference.element
    );
}

fn a_sound_program_agrees(gpu: &Gpu) -> Outcome {
    let file = File::of(gpu, gpu.options(), triple_thrice)?;
    let in_order = contestant("in order", gpu.options().scheduling(false));
    let comparison = compare(
        &file,
        vec![contestant("scheduled", gpu.options()), in_order],
    )?;
    assert_eq!(comparison.compared, ["scheduled", "in order"]);
    assert!(comparison.finding.is_none());
    Ok(())
}

/// No race is sure to show, so this checks what is said of one that does.
fn a_race(gpu: &Gpu) -> Outcome {
    let source = "BLOCK void main() { order[atomicAdd(count, 1u)] = gl_WorkGroupID.x; }";
    let file = planted(gpu, source, 60_000)?;
    let comparison = compare(&file, vec![contestant("one", gpu.options())])?;
    assert_eq!(comparison.compared, ["one"]);
    if let Some(finding) = comparison.finding {
        // If it does not show again in the run that tries each command, only the pass is named.
        assert!(
            finding.command.contains("faulty") || finding.command == "a compute pass",
            "{}",
            finding.command
        );
        assert_eq!(finding.frame, Some(1));
        assert!(finding.is_race && finding.difference.element.contains("Tally.order["));
    }
    Ok(())
}

fn a_device_that_differs_from_itself(gpu: &Gpu) -> Outcome {
    let file = planted(gpu, "BLOCK void main() { order[0] = 7u; }", 1)?;
    let is_twin = std::cell::Cell::new(false);
    let open = || match is_twin.replace(!is_twin.get()) {
        false => open_with(gpu.options()),
        true => open_with(Options::new().backend(Backend::Null)),
    };
    let fickle = Contestant {
        name: "fickle".into(),
        open: Box::new(open),
    };
    let finding = compare(&file, vec![fickle])?.finding;
    assert!(finding.as_ref().is_some_and(|finding| finding.is_race));
    finding.inspect(|finding| expect_planted(finding, "Tally.order[0]"));
    Ok(())
}

fn a_reliance_on_the_subgroup_size(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::Subgroups)?;
    let source = "#extension GL_KHR_shader_subgroup_basic : require
        BLOCK void main() { order[0] = gl_SubgroupSize; }";
    let file = planted(gpu, source, 1)?;
    let mut contestants = Vec::new();
    let mut sizes = Vec::new();
    // A driver that runs nothing never finishes the work of other backends.
    let adapters = if executes() {
        adapters()
    } else {
        vec![gpu.adapter().clone()]
    };
    for adapter in adapters {
        let options = Options::new().adapter(&adapter);
        let other = gpu.around(open_with(options.clone())?);
        if other.has(Feature::Subgroups) && other.has(Feature::Compute) {
            let words = other.zeros(1)?;
            let measure = other.compute(
                &source.replace("BLOCK", "layout(binding = 0) buffer B { uint order[]; };"),
            )?;
            other.dispatch(&measure, &other.set([&words])?, 1)?;
            sizes.extend(other.read::<u32>(&words)?);
            contestants.push(contestant(&adapter.name, options));
        }
    }
    sizes.dedup();
    let finding = compare(&file, contestants)?.finding;
    assert_eq!(finding.is_some(), sizes.len() > 1);
    if let Some(finding) = finding {
        expect_planted(&finding, "Tally.order[0]");
        assert!(!finding.is_race);
    }
    Ok(())
}

/// The null backend stands in for one whose dispatches write nothing.
fn a_broken_backend(gpu: &Gpu) -> Outcome {
    let file = planted(
        gpu,
        "BLOCK void main() { order[gl_WorkGroupID.x] = gl_WorkGroupID.x / 2u * 7u; }",
        4,
    )?;
    let broken = contestant("broken", Options::new().backend(Backend::Null));
    let finding = compare(&file, vec![contestant("sound", gpu.options()), broken])?.finding;
    assert!(finding.is_some());
    if let Some(finding) = finding {
        expect_planted(&finding, "Tally.order[2]");
        assert!(!finding.is_race);
        let values = Vec::from_iter(finding.difference.sides.iter().map(|side| &*side.value));
        assert_eq!(values, ["7", "7", "0"]);
    }
    Ok(())
}

fn a_number_that_kinds_share(gpu: &Gpu) -> Outcome {
    let file = File::of(gpu, gpu.options(), |gpu| {
        let store =
            gpu.compute("layout(binding = 0) buffer B { uint n; }; void main() { n = 7u; }")?;
        let set = gpu.new_shader_resource_bindings([
            Binding::texture(0, &gpu.target(RGBA8, 1, 1)?),
            Binding::buffer(0, &gpu.zeros(1)?),
        ])?;
        gpu.dispatch(&store, &set, 1)
    })?;
    let broken = contestant("broken", Options::new().backend(Backend::Null));
    let finding = compare(&file, vec![contestant("sound", gpu.options()), broken])?.finding;
    assert_eq!(
        finding.map(|finding| finding.difference.element).as_deref(),
        Some("`B.n`")
    );
    Ok(())
}

fn a_later_difference_follows_an_ignored_one(gpu: &Gpu) -> Outcome {
    let file = File::of(gpu, gpu.options(), |gpu| {
        let store =
            gpu.compute("layout(binding = 0) buffer B { uint n; }; void main() { n = 7u; }")?;
        for label in ["first", "second"] {
            let buffer = gpu.new_buffer(BufferDesc::new(ANY_USE).label(label), 4)?;
            gpu.dispatch(&store, &gpu.set([&buffer])?, 1)?;
        }
        Ok(())
    })?;
    let broken = contestant("broken", Options::new().backend(Backend::Null));
    let contestants = vec![contestant("sound", gpu.options()), broken];
    let finding = compare_ignoring(&file, contestants, &["first".into()])?.finding;
    assert!(finding.is_some_and(|finding| finding.resource.contains("second")));
    Ok(())
}

fn a_device_that_lacks_a_feature(gpu: &Gpu) -> Outcome {
    let file = File::of(gpu, gpu.options(), triple_thrice)?;
    let mut lacking = gpu.options();
    rhi_core::backend::settings(&mut lacking).hooks.restrict = Some(|capabilities| {
        let features = capabilities.features.iter();
        capabilities.features = features
            .filter(|&feature| feature != Feature::Compute)
            .collect();
    });
    let comparison = compare(
        &file,
        vec![
            contestant("lacking", lacking),
            contestant("whole", gpu.options()),
        ],
    )?;
    assert_eq!(comparison.compared, ["whole"]);
    assert_eq!(
        comparison.left_out[0].error.kind(),
        ErrorKind::MissingFeature(Feature::Compute)
    );
    Ok(())
}
