//! The sizes, timing, checks and output that both benchmark programs share. `docs/performance.md` has the method.

pub mod apps;
pub mod product;

use std::time::{Instant, SystemTime};

/// Dispatches or draws in a frame.
pub const CALLS: usize = 10_000;
/// Binding sets among those calls.
pub const SETS: usize = 1_000;
/// Calls with each set.
pub const STEPS: usize = CALLS / SETS;
/// Objects that are made and destroyed.
pub const OBJECTS: usize = 10_000;
/// The width and height of the render target.
pub const SIDE: u32 = 64;
/// Repetitions before those that count.
pub const WARM: usize = 2;
/// Repetitions in all.
pub const RUNS: usize = WARM + 9;
/// The name of each sorting workload, its number of sorts, and the keys in each.
pub const SORTS: [(&str, usize, usize); 2] =
    [("sort_16m", 1, 16 << 20), ("sort_1000x4096", 1000, 4096)];
/// The name of each order of dispatches, and the set that each call uses.
pub const ORDERS: [(&str, Order); 2] = [
    ("dispatch_independent", |call| call % SETS),
    ("dispatch_jobs", |call| call / STEPS),
];

type Order = fn(usize) -> usize;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| {
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} is no number"))
    })
}

/// Bytes in a large transfer.
pub fn big_bytes() -> usize {
    setting("PEERS_MIB", 256) << 20
}

/// Dispatches in a frame of saxpy.
pub fn saxpy_steps() -> usize {
    setting("PEERS_SAXPY_STEPS", 200)
}

fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// How long `work` takes.
pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The median of what `measure` gives in `runs` runs, without the first `warm`.
pub fn measured(warm: usize, runs: usize, mut measure: impl FnMut() -> f64) -> f64 {
    median(&mut Vec::from_iter((0..runs).map(|_| measure()))[warm..])
}

/// The median seconds of `work`, likewise.
pub fn timed(warm: usize, runs: usize, mut work: impl FnMut()) -> f64 {
    measured(warm, runs, || seconds(&mut work))
}

/// The median seconds of a frame without its wait, and with it. `frame` returns the seconds that it waited.
pub fn timed_frames(mut frame: impl FnMut() -> f64) -> (f64, f64) {
    let mut busy = Vec::new();
    let wall = timed(WARM, RUNS, || {
        let (start, waited) = (Instant::now(), frame());
        busy.push(start.elapsed().as_secs_f64() - waited);
    });
    (median(&mut busy[WARM..]), wall)
}

/// Prints figures as JSON lines.
pub struct Report {
    /// The library.
    pub name: String,
    /// Its backend.
    pub backend: String,
    /// The device's name.
    pub device: String,
}

impl Report {
    /// Prints one figure.
    pub fn emit(&self, workload: &str, median: f64, unit: &str) {
        let (
            Self {
                name,
                backend,
                device,
            },
            median,
        ) = (self, (median * 1e3).round() / 1e3);
        println!(
            "{}",
            serde_json::json!({ "impl": name, "backend": backend, "device": device, "workload": workload, "median": median, "unit": unit })
        );
    }

    /// Prints the result of [`timed_frames`] for [`CALLS`] calls.
    pub fn calls(&self, workload: &str, (busy, wall): (f64, f64)) {
        self.emit(
            &format!("{workload}.cpu"),
            busy / CALLS as f64 * 1e9,
            "ns/call",
        );
        self.emit(&format!("{workload}.wall"), wall * 1e3, "ms");
    }

    /// Prints a throughput.
    pub fn rate(&self, workload: &str, bytes: usize, seconds: f64) {
        self.emit(workload, bytes as f64 / seconds / 1e9, "GB/s");
    }

    /// Prints the time since `PEERS_T0`, in seconds since 1970, or else since `main` began.
    pub fn cold_start(&self, main: SystemTime) {
        let since_1970 = |time: SystemTime| {
            time.duration_since(SystemTime::UNIX_EPOCH)
                .unwrap()
                .as_secs_f64()
        };
        let start = std::env::var("PEERS_T0").map_or(since_1970(main), |start| {
            start.parse().expect("PEERS_T0 is no number")
        });
        self.emit(
            "cold_start",
            (since_1970(SystemTime::now()) - start) * 1e3,
            "ms",
        );
    }
}

/// Small whole numbers, on which the kernels' arithmetic is exact.
pub fn pattern(len: usize, salt: usize) -> Vec<f32> {
    (0..len)
        .map(|index| ((index + salt) % 251 + 1) as f32)
        .collect()
}

/// The keys of one sort.
pub fn keys(len: usize, seed: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..len).map(|_| random.u32(..)).collect()
}

/// Checks that `result` holds `keys` in order.
pub fn check_sorted(result: &[u32], mut keys: Vec<u32>) {
    keys.sort_unstable();
    assert!(result == keys, "the keys are not sorted");
}

/// Checks that each result is `scale * input + offset`.
pub fn check_affine(result: &[f32], input: &[f32], scale: usize, offset: usize) {
    assert!(
        result
            .iter()
            .copied()
            .eq(input.iter().map(|x| scale as f32 * x + offset as f32)),
        "a result is wrong"
    );
}

/// Checks that each result is the square of its input.
pub fn check_squared(result: &[f32], input: &[f32]) {
    assert!(
        result.len() == input.len() && result.iter().zip(input).all(|(y, x)| *y == x * x),
        "a square is wrong"
    );
}

/// Checks the picture of the draws: each set owns a pixel, and each draw adds 1 to it.
pub fn check_dots(pixels: &[[u8; 4]]) {
    let count = |value| {
        pixels
            .iter()
            .filter(|pixel| usize::from(pixel[0]) == value)
            .count()
    };
    assert_eq!((count(STEPS), count(0)), (SETS, pixels.len() - SETS));
}

/// The contents of the uniform buffer of one of the draws' sets.
pub fn dot(set: usize) -> [f32; 4] {
    [
        (set as u32 % SIDE) as f32,
        (set as u32 / SIDE) as f32,
        0.0,
        0.0,
    ]
}
