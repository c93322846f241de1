//! Compiles WGSL to SPIR-V, through naga.

mod workarounds;
mod zeroing;

use crate::Source;
use crate::baker::Override;
use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use rhi_shader::spirv::Module;
use rhi_shader::{Error, Result, ScalarType, ensure, error};
use std::collections::HashSet;

/// Makes one module for each entry point. Adds the names of the `overrides` that the source has to `used_overrides`.
pub(crate) fn compile(
    source: &Source,
    overrides: &[Override],
    used_overrides: &mut HashSet<String>,
) -> Result<Vec<Module>> {
    let file = WgslFile {
        source,
        text: source.read_text()?,
    };
    let module = file.parse()?;
    let info = file.validate(&module)?;
    ensure!(
        !module.entry_points.is_empty(),
        Shader,
        "{}: there is no entry point",
        source.path.display()
    );

    let constants = pipeline_constants(&module, overrides, used_overrides);
    let mut modules = Vec::new();
    for entry_point in &module.entry_points {
        modules.push(file.compile_entry_point(&module, &info, entry_point, &constants)?);
    }
    Ok(modules)
}

/// The values of those `overrides` that the module declares, in the form that naga takes.
fn pipeline_constants(
    module: &naga::Module,
    overrides: &[Override],
    used_overrides: &mut HashSet<String>,
) -> PipelineConstants {
    let mut constants = PipelineConstants::default();
    for Override { name, value } in overrides {
        let Some(key) = override_key(module, name) else {
            continue;
        };
        used_overrides.insert(name.clone());
        // naga takes every value as a double, and converts it to the declared type.
        let bits = value.to_bits(ScalarType::Float(64)).unwrap_or_default();
        constants.insert(key, f64::from_bits(bits));
    }
    constants
}

/// Finds an override by its name or its `@id`. Returns what naga knows it by, which is the id if it has one.
fn override_key(module: &naga::Module, name: &str) -> Option<String> {
    for (_, declared) in module.overrides.iter() {
        let id = declared.id.map(|id| id.to_string());
        if declared.name.as_deref() == Some(name) || id.as_deref() == Some(name) {
            return Some(id.unwrap_or_else(|| name.into()));
        }
    }
    None
}

/// A source and its text, which together give errors their place.
struct WgslFile<'s> {
    source: &'s Source,
    text: String,
}

impl WgslFile<'_> {
    fn parse(&self) -> Result<naga::Module> {
        naga::front::wgsl::parse_str(&self.text)
            .map_err(|cause| self.error(cause.location(&self.text), &cause))
    }

    /// Every capability is allowed here. Each pipeline checks what its device has.
    fn validate(&self, module: &naga::Module) -> Result<ModuleInfo> {
        Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(module)
            .map_err(|cause| self.error(cause.location(&self.text), &cause))
    }

    fn compile_entry_point(
        &self,
        module: &naga::Module,
        info: &ModuleInfo,
        entry_point: &naga::EntryPoint,
        constants: &PipelineConstants,
    ) -> Result<Module> {
        let selected = Some((entry_point.stage, entry_point.name.as_str()));
        let (resolved, resolved_info) = process_overrides(module, info, selected, constants)
            .map_err(|cause| self.error(None, &cause))?;
        let mut resolved = resolved.into_owned();
        zeroing::zero_shared_memory(&mut resolved, &resolved_info, &entry_point.name);

        let mut spirv = self.write_spirv(&resolved, entry_point)?;
        workarounds::apply(&mut spirv);
        Ok(spirv)
    }

    fn write_spirv(&self, module: &naga::Module, entry_point: &naga::EntryPoint) -> Result<Module> {
        // The writer needs an analysis of the module as it is now.
        let info = self.validate(module)?;
        let options = spv::Options {
            lang_version: (1, 3),
            // Leaving out the default flags keeps Y as the shader wrote it.
            flags: spv::WriterFlags::DEBUG,
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
            ..Default::default()
        };
        let pipeline = spv::PipelineOptions {
            shader_stage: entry_point.stage,
            entry_point: entry_point.name.clone(),
        };
        let words = spv::write_vec(module, &info, &options, Some(&pipeline))
            .map_err(|cause| self.error(None, &cause))?;
        Module::parse(&words).map_err(|error| self.source.name_in(error))
    }

    /// Makes an error of the form `file:line:column: cause: its cause`.
    fn error(
        &self,
        location: Option<naga::SourceLocation>,
        cause: &dyn std::error::Error,
    ) -> Error {
        let file = self.source.path.display();
        let place = match location {
            Some(location) => format!(":{}:{}", location.line_number, location.line_position),
            None => String::new(),
        };
        let causes: Vec<String> = std::iter::successors(Some(cause), |cause| cause.source())
            .map(|cause| cause.to_string())
            .collect();
        error!(Shader, "{file}{place}: {}", causes.join(": "))
    }
}
