//! Sorts random keys on the GPU, and checks them against the CPU.

mod sort;

use rhi::BufferUsage;
use sort::{Job, Sorter};

const KEYS: usize = 100_003;

fn main() -> rhi::Result<()> {
    let rhi = rhi::open()?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut keys: Vec<u32> = (0..KEYS).map(|_| random.u32(..)).collect();
    let buffer = rhi.new_buffer_with(BufferUsage::STORAGE, &keys)?;
    let (sorter, job) = (Sorter::new(&rhi)?, Job::new(&rhi, &buffer)?);

    let mut frame = rhi.begin_offscreen_frame()?;
    sorter.sort(&mut frame, &job)?;
    let sorted = frame.read_back_buffer::<u32>(&buffer, ..)?;
    frame.end()?;

    keys.sort_unstable();
    assert!(
        sorted.wait()? == keys,
        "the GPU's order differs from the CPU's"
    );
    println!("sorted {KEYS} keys");
    Ok(())
}
