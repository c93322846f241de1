//! A buffer that is divided into slots, with the words that a case expects in it.

use crate::harness::*;

/// The bytes of a slot. No device asks for a coarser binding offset.
pub const SLOT: u32 = 256;
pub const SLOT_WORDS: u32 = SLOT / 4;

pub struct Arena {
    pub buffer: Buffer,
    expected: Vec<u32>,
}

impl Arena {
    /// Word `i` of slot `n` starts as `1000 * n + i`.
    pub fn numbered(gpu: &Gpu, slots: u32) -> Result<Self> {
        let mut expected = Vec::new();
        for slot in 0..slots {
            expected.extend((0..SLOT_WORDS).map(|i| 1000 * slot + i));
        }
        let buffer = gpu.buffer(&expected)?;
        Ok(Self { buffer, expected })
    }

    /// Nothing has written to it, and it is likely to lie in memory that held other values.
    pub fn unwritten(gpu: &Gpu, slots: u32, placement: Placement) -> Result<Self> {
        let desc = BufferDesc::new(ANY_USE).placement(placement);
        let words = (slots * SLOT_WORDS) as usize;
        gpu.read::<u32>(&gpu.new_buffer_with(desc.clone(), &vec![u32::MAX; words])?)?;
        gpu.wait_idle()?;
        Ok(Self {
            buffer: gpu.new_buffer(desc, (slots * SLOT).into())?,
            expected: vec![0; words],
        })
    }

    pub fn slot(&self, slot: u32) -> BufferSlice<'_> {
        self.slots(slot, 1)
    }

    pub fn slots(&self, first: u32, count: u32) -> BufferSlice<'_> {
        let start = u64::from(first * SLOT);
        self.buffer.slice(start..start + u64::from(count * SLOT))
    }

    /// A set with these slots at bindings 0, 1, and so on.
    pub fn set(&self, gpu: &Gpu, slots: &[u32]) -> Result<ShaderResourceBindings> {
        let mut bindings = Vec::new();
        for (binding, &slot) in (0..).zip(slots) {
            bindings.push(Binding::buffer(binding, self.slot(slot)));
        }
        gpu.new_shader_resource_bindings(bindings)
    }

    /// Uploads some words to the start of a slot, and expects them there.
    pub fn upload(&mut self, recorder: &mut Recorder, slot: u32, words: &[u32]) -> Outcome {
        self.expect_start(slot, words);
        recorder.upload_buffer(&self.buffer, (slot * SLOT).into(), words)
    }

    /// Expects `word(i)` in each word `i` of a slot.
    pub fn expect(&mut self, slot: u32, word: impl Fn(u32) -> u32) {
        self.expect_start(slot, &Vec::from_iter((0..SLOT_WORDS).map(word)));
    }

    pub fn expect_start(&mut self, slot: u32, words: &[u32]) {
        let start = (slot * SLOT_WORDS) as usize;
        self.expected[start..][..words.len()].copy_from_slice(words);
    }

    /// Compares the whole buffer, so that a stray write shows too.
    #[track_caller]
    pub fn check(&self, gpu: &Gpu) -> Outcome {
        let words = gpu.read::<u32>(&self.buffer)?;
        let actual = words.chunks(SLOT_WORDS as usize);
        let expected = self.expected.chunks(SLOT_WORDS as usize);
        for (slot, (actual, expected)) in actual.zip(expected).enumerate() {
            assert_eq!(actual, expected, "slot {slot}");
        }
        Ok(())
    }
}

/// Records one workgroup.
pub fn run_once(
    recorder: &mut Recorder,
    pipeline: &ComputePipeline,
    set: &ShaderResourceBindings,
) -> Outcome {
    recorder
        .compute_pass()
        .set_pipeline(pipeline)
        .set_shader_resources(set)
        .dispatch(1, 1, 1)
}
