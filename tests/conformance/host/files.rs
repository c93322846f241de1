//! Binary files that are cut short, garbled or too large.

use super::baking::write;
use crate::harness::*;
use bake::{Baker, Language, Source};
use std::io::Write;

cases! {
    truncated_files garbled_packages garbled_spirv a_pointer_made_from_itself a_later_version files_past_the_limit
    a_stored_package_of_rays_opens
    a_failed_save_leaves_no_trace the_scatter_kernel_is_up_to_date the_painting_shaders_are_up_to_date
}

const PACKAGE: &[u8] = include_bytes!("../../fixtures/version1.rhi");
const SPIRV: &[u8] = include_bytes!("../../fixtures/nameless.spv");
const QSB: &[u8] = include_bytes!("../../fixtures/spirv_only.qsb");

fn a_stored_package_of_rays_opens(_: &Gpu) -> Outcome {
    let shader = Shader::from_bytes(include_bytes!("../../fixtures/version2_rays.rhi"))?;
    let entries = Vec::from_iter(shader.entry_points());
    let stages = Vec::from_iter(entries.iter().map(|entry| entry.stage));
    assert_eq!(
        stages,
        [Stage::RayGeneration, Stage::ClosestHit, Stage::Miss]
    );
    assert_eq!(entries[0].resources[0].name, "room");
    assert_eq!(
        entries[1]
            .shader_record
            .as_ref()
            .map(|record| record.ty.size()),
        Some(16)
    );
    assert_eq!(shader.warnings().len(), 9);
    Ok(())
}

/// The core cannot bake, so it holds this package. Its source says how to bake it again.
fn the_scatter_kernel_is_up_to_date(_: &Gpu) -> Outcome {
    let source = include_str!("../../../rhi/core/src/plan/scatter/scatter.comp");
    let package = include_bytes!("../../../rhi/core/src/plan/scatter/scatter.rhi");
    let source = Source::glsl(Stage::Compute, source).name("scatter.comp");
    assert!(Baker::new().source(source).bake()?.to_bytes() == package);
    Ok(())
}

/// `bake.sh`, beside these, bakes them again.
fn the_painting_shaders_are_up_to_date(_: &Gpu) -> Outcome {
    macro_rules! painting {
        ($file:literal) => {
            include_bytes!(concat!("../../../rhi/core/src/record/paint/", $file)).as_slice()
        };
    }
    let source = |stage, name, text| Source::glsl(stage, str::from_utf8(text).unwrap()).name(name);
    let vertex = source(Stage::Vertex, "paint.vert", painting!("paint.vert"));
    assert!(Baker::new().source(vertex).bake()?.to_bytes() == painting!("cover.rhi"));
    for (job, package) in [
        ("FLOATS", painting!("floats.rhi")),
        ("UINTS", painting!("uints.rhi")),
        ("SINTS", painting!("sints.rhi")),
        ("FROM_DEPTH", painting!("from_depth.rhi")),
        ("TO_DEPTH", painting!("to_depth.rhi")),
        ("TO_STENCIL", painting!("to_stencil.rhi")),
        ("VIDEO", painting!("video.rhi")),
    ] {
        let fragment = source(Stage::Fragment, "paint.frag", painting!("paint.frag"));
        assert!(
            Baker::new()
                .source(fragment)
                .define(job, "1")
                .bake()?
                .to_bytes()
                == package,
            "{job}"
        );
    }
    Ok(())
}

fn truncated_files(_: &Gpu) -> Outcome {
    for len in 0..PACKAGE.len() {
        fails(
            Shader::from_bytes(&PACKAGE[..len]),
            ErrorKind::Shader,
            &["package"],
        );
    }
    for (language, file) in [(Language::SpirV, SPIRV), (Language::Qsb, QSB)] {
        for len in 0..file.len() {
            fails(
                Baker::new()
                    .source(Source::bytes(language, &file[..len]).name("cut"))
                    .bake(),
                ErrorKind::Shader,
                &["cut: "],
            );
        }
    }
    Ok(())
}

fn garbled_packages(_: &Gpu) -> Outcome {
    for position in (0..20).chain((20..PACKAGE.len()).step_by(37)) {
        for bit in [0, 4] {
            let mut bytes = PACKAGE.to_vec();
            bytes[position] ^= 1 << bit;
            fails(Shader::from_bytes(&bytes), ErrorKind::Shader, &["package"]);
        }
    }
    Ok(())
}

/// SPIR-V has no checksum, so some changes give another valid module.
fn garbled_spirv(_: &Gpu) -> Outcome {
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    let rounds = setting("PROGRAMS", 500);
    for _ in 0..rounds {
        let mut bytes = SPIRV.to_vec();
        (0..random.u32(1..4)).for_each(|_| bytes[random.usize(..SPIRV.len())] = random.u8(..));
        refused += u32::from(bake::spirv(&bytes).is_err());
    }
    assert!(refused > rounds / 2, "only {refused} were refused");
    Ok(())
}

fn a_pointer_made_from_itself(_: &Gpu) -> Outcome {
    let mut words: Vec<u32> =
        bytemuck::pod_collect_to_vec(include_bytes!("../../fixtures/inlined.spv"));
    // An `OpAccessChain` of six words: its type, its result, its base and two indices.
    let chain = words.iter().position(|&word| word == 6 << 16 | 65).unwrap();
    words[chain + 3] = words[chain + 2];
    fails(
        bake::spirv(bytemuck::cast_slice(&words)),
        ErrorKind::Shader,
        &["OpAccessChain"],
    );
    Ok(())
}

fn a_later_version(_: &Gpu) -> Outcome {
    fails(
        Shader::from_bytes(&[&PACKAGE[..8], &[9], &PACKAGE[9..]].concat()),
        ErrorKind::Shader,
        &["version 9", "upgrade"],
    );
    Ok(())
}

fn files_past_the_limit(_: &Gpu) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let mut bomb = flate2::write::ZlibEncoder::new(vec![0; 4], flate2::Compression::fast());
    bomb.write_all(&vec![0; 65 << 20]).unwrap();
    fails(
        bake::file(write(folder.path(), "bomb.qsb", bomb.finish().unwrap())),
        ErrorKind::LimitExceeded,
        &["bomb.qsb", "64 MiB"],
    );
    let huge = folder.path().join("huge.comp");
    std::fs::File::create(&huge)
        .unwrap()
        .set_len(1 << 32)
        .unwrap();
    fails(
        bake::file(&huge),
        ErrorKind::LimitExceeded,
        &["huge.comp", "64 MiB"],
    );
    fails(
        Shader::load(&huge),
        ErrorKind::LimitExceeded,
        &["huge.comp", "64 MiB"],
    );
    Ok(())
}

fn a_failed_save_leaves_no_trace(_: &Gpu) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let kept = write(folder.path(), "taken/kept", "text");
    fails(
        Shader::from_bytes(PACKAGE)?.save(kept.parent().unwrap()),
        ErrorKind::Io,
        &["taken"],
    );
    assert!(kept.exists() && folder.path().read_dir().unwrap().count() == 1);
    Ok(())
}
