// One round of a stable radix sort, on the four bits of each key from `shift` up. A workgroup takes a tile of keys.

const THREADS = 128u;
const KEYS_PER_THREAD = 16u;
const DIGITS = 16u;

@group(0) @binding(0) var<storage, read> keys: array<u32>;
@group(0) @binding(1) var<storage, read_write> sorted: array<u32>;
// For each digit and then each tile: first the number of such keys, and after `scan` where they go.
@group(0) @binding(2) var<storage, read_write> places: array<u32>;
var<immediate> shift: u32;

fn digit(key: u32) -> u32 {
    return (key >> shift) % DIGITS;
}

var<workgroup> tile_counts: array<atomic<u32>, DIGITS>;

@compute @workgroup_size(THREADS)
fn count(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) tile: vec3u) {
    if thread < DIGITS {
        atomicStore(&tile_counts[thread], 0u);
    }
    workgroupBarrier();
    for (var n = 0u; n < KEYS_PER_THREAD; n++) {
        let index = (tile.x * KEYS_PER_THREAD + n) * THREADS + thread;
        if index < arrayLength(&keys) {
            atomicAdd(&tile_counts[digit(keys[index])], 1u);
        }
    }
    workgroupBarrier();
    if thread < DIGITS {
        places[thread * (arrayLength(&places) / DIGITS) + tile.x] = atomicLoad(&tile_counts[thread]);
    }
}

var<workgroup> share_totals: array<u32, THREADS>;

@compute @workgroup_size(THREADS)
fn scan(@builtin(local_invocation_index) thread: u32) {
    let share = (arrayLength(&places) + THREADS - 1u) / THREADS;
    let end = min((thread + 1u) * share, arrayLength(&places));
    var total = 0u;
    for (var index = thread * share; index < end; index++) {
        total += places[index];
    }
    share_totals[thread] = total;
    workgroupBarrier();
    var place = 0u;
    for (var other = 0u; other < thread; other++) {
        place += share_totals[other];
    }
    for (var index = thread * share; index < end; index++) {
        let number = places[index];
        places[index] = place;
        place += number;
    }
}

var<workgroup> thread_places: array<array<u32, DIGITS>, THREADS>;

@compute @workgroup_size(THREADS)
fn scatter(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) tile: vec3u) {
    let start = (tile.x * THREADS + thread) * KEYS_PER_THREAD;
    let end = min(start + KEYS_PER_THREAD, arrayLength(&keys));
    for (var value = 0u; value < DIGITS; value++) {
        thread_places[thread][value] = 0u;
    }
    for (var index = start; index < end; index++) {
        thread_places[thread][digit(keys[index])]++;
    }
    workgroupBarrier();
    if thread < DIGITS {
        var place = places[thread * (arrayLength(&places) / DIGITS) + tile.x];
        for (var other = 0u; other < THREADS; other++) {
            let number = thread_places[other][thread];
            thread_places[other][thread] = place;
            place += number;
        }
    }
    workgroupBarrier();
    for (var index = start; index < end; index++) {
        let key = keys[index];
        sorted[thread_places[thread][digit(key)]] = key;
        thread_places[thread][digit(key)]++;
    }
}
