//! Asks a device what it can do, before relying on it.

use rhi::Feature;

fn main() -> rhi::Result<()> {
    let rhi = rhi::open()?;
    let (adapter, limits) = (rhi.adapter(), rhi.limits());
    println!(
        "{} through {} ({})",
        adapter.name, adapter.backend, adapter.driver
    );
    for feature in [
        Feature::Compute,
        Feature::Subgroups,
        Feature::Float64,
        Feature::Timestamps,
    ] {
        println!("{feature}: {}", if rhi.has(feature) { "yes" } else { "no" });
    }
    println!(
        "a dispatch runs up to {:?} workgroups",
        limits.max_workgroup_count
    );
    println!(
        "a workgroup is up to {:?}, with {} invocations",
        limits.max_workgroup_size, limits.max_workgroup_invocations
    );
    println!(
        "a window's readbacks arrive within {} frames, however many they are",
        limits.readback_latency_frames
    );
    Ok(())
}
