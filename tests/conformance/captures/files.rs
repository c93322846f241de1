//! Files that are cut short or damaged.

use super::{File, triple_thrice};
use crate::harness::*;
use rhi_replay::Ending;

cases! { a_cut_file_has_its_whole_frames any_changed_byte_is_noticed other_files_are_named }

fn whole_file(gpu: &Gpu) -> Result<Vec<u8>> {
    let file = File::of(gpu, gpu.options(), triple_thrice)?;
    Ok(std::fs::read(&file.path).unwrap())
}

fn a_cut_file_has_its_whole_frames(gpu: &Gpu) -> Outcome {
    let (bytes, file) = (whole_file(gpu)?, File::new());
    let mut frame_counts = Vec::new();
    for length in 0..bytes.len() {
        std::fs::write(&file.path, &bytes[..length]).unwrap();
        frame_counts.push(match file.open() {
            Ok(capture) => {
                assert_eq!(capture.ending, Ending::Cut);
                capture.frame_count
            }
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::InvalidInput);
                0
            }
        });
    }
    frame_counts.dedup();
    assert_eq!(frame_counts, [0, 1, 2, 3]);
    Ok(())
}

fn any_changed_byte_is_noticed(gpu: &Gpu) -> Outcome {
    let (mut bytes, file) = (whole_file(gpu)?, File::new());
    for position in 0..bytes.len() {
        bytes[position] ^= 0x10;
        std::fs::write(&file.path, &bytes).unwrap();
        assert!(file.open().is_err(), "byte {position}");
        bytes[position] ^= 0x10;
    }
    Ok(())
}

fn other_files_are_named(_: &Gpu) -> Outcome {
    let file = File::new();
    fails(file.open(), ErrorKind::Io, &["app.rhic"]);
    std::fs::write(&file.path, "#version 450\n").unwrap();
    fails(file.open(), ErrorKind::InvalidInput, &["no capture"]);
    std::fs::write(&file.path, b"RHICAPT\n\xff\0\0\0").unwrap();
    fails(
        file.open(),
        ErrorKind::Unsupported,
        &["version 255", "newer"],
    );
    Ok(())
}
