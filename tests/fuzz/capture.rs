//! Captures, as they are and as the records of a chunk with true checksums.
#![no_main]

use rhi_core::capture::Reader;

fn read(file: &[u8]) {
    if let Ok(mut reader) = Reader::new(file) {
        while let Ok(Some(_)) = reader.next_record() {}
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read(bytes);
    let stored = lz4_flex::compress(bytes);
    let words = [stored.len() as u32, bytes.len() as u32, crc32fast::hash(&stored)];
    let header = words.map(u32::to_le_bytes).concat();
    let checksum = crc32fast::hash(&header).to_le_bytes();
    read(&[&b"RHICAPT\n\x01\0\0\0"[..], &header, &checksum, &stored].concat());
});
