//! Turns a GPU's clock into nanoseconds.

/// Converts timestamps in place to nanoseconds since an origin shortly before the first of them.
///
/// Counting from a near origin keeps the precision in an `f64`, and survives a clock that wraps.
pub fn ticks_to_nanoseconds(timestamps: &mut [u64], valid_bits: u32, tick_nanoseconds: f64) {
    let mask = timestamp_mask(valid_bits);
    // The first query need not be the earliest, so about a millionth of the clock's range is left
    // before it.
    let margin = mask >> 20;
    let origin = timestamps[0].wrapping_sub(margin);
    for timestamp in timestamps {
        let ticks = timestamp.wrapping_sub(origin) & mask;
        *timestamp = (ticks as f64 * tick_nanoseconds) as u64;
    }
}

/// Returns the mask of the bits that a clock counts in.
fn timestamp_mask(valid_bits: u32) -> u64 {
    !u64::MAX.unbounded_shl(valid_bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_may_have_any_number_of_bits() {
        assert_eq!(
            [0, 36, 64].map(timestamp_mask),
            [0, (1 << 36) - 1, u64::MAX]
        );
    }

    #[test]
    fn a_duration_survives_a_clock_that_wraps() {
        let mut timestamps = [(1 << 36) - 2, 3];
        ticks_to_nanoseconds(&mut timestamps, 36, 2.0);
        assert_eq!(timestamps[1] - timestamps[0], 10);
    }
}
