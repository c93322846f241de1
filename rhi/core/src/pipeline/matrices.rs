//! Checks a shader's cooperative matrices against those that the device has.

use super::stage::SpecializedStage;
use crate::types::Capabilities;
use rhi_shader::{Feature, Result, Stage, ensure};

const REMEDY: &str = "choose one of `Rhi::cooperative_matrices`";

pub(super) fn check_cooperative_matrices(
    stage: &SpecializedStage,
    capabilities: &Capabilities,
) -> Result<()> {
    let reflection = &stage.reflection;
    if !reflection
        .required_features
        .contains(Feature::CooperativeMatrices)
    {
        return Ok(());
    }
    ensure!(
        reflection.stage == Stage::Compute,
        Unsupported,
        "only compute shaders can have cooperative matrices"
    );
    let offered = &capabilities.cooperative_matrices;
    for product in stage.module.matrix_products() {
        ensure!(
            offered.contains(&product),
            Unsupported,
            "its shader has the product {product}, which this device lacks; {REMEDY}"
        );
    }
    for matrix in stage.module.matrix_types() {
        ensure!(
            offered.iter().any(|product| matrix.is_part_of(product)),
            Unsupported,
            "its shader has {matrix}, which this device lacks; {REMEDY}"
        );
    }
    Ok(())
}
