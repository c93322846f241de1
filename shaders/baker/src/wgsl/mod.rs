//! Compiles WGSL to SPIR-V, through naga. The wgpu backend does not use that SPIR-V, but the text itself.

mod alignment;
mod limits;
mod workarounds;

use crate::Source;
use crate::baker::{Compiled, Override, file_name};
use crate::limits::spirv::Budget;
use naga::back::spv::{self, Capability};
use naga::valid::ModuleInfo;
use rhi_shader::spirv::{ClipSpace, Lines, Module};
use rhi_shader::{Error, OverrideValue, Result, ScalarType, Wgsl, ensure, error};
use rhi_translate::to_naga::wgsl::{isolate, validate};
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// naga finds the line of each statement by counting from the start of the text. Past this product of bytes,
/// expressions and entry points, that would take seconds, so warnings go without lines.
const MAX_LINE_SEARCH: usize = 1 << 30;

/// Makes one module for each entry point. Adds the names of the `overrides` that the source has to `used_overrides`.
pub(crate) fn compile<'s>(
    source: &'s Source,
    overrides: &[Override],
    used_overrides: &mut HashSet<String>,
) -> Result<Vec<Compiled<'s>>> {
    let mut file = WgslFile {
        source,
        wgsl: Wgsl {
            file_name: file_name(&source.path.to_string_lossy()),
            text: with_plain_line_ends(&source.read_text()?).into(),
            overrides: Vec::new(),
            clip_space: ClipSpace::Standard,
        },
    };
    let compile = AssertUnwindSafe(|| file.compile(overrides, used_overrides));
    catch_unwind(compile).unwrap_or_else(|_| {
        let error = error!(
            Unsupported,
            "the shader has a construct on which naga, the WGSL compiler, fails"
        );
        Err(source.name_in(error))
    })
}

/// A package must not depend on how an editor or a checkout ends lines.
fn with_plain_line_ends(text: &str) -> String {
    text.trim_end().replace("\r\n", "\n")
}

/// The values of those `overrides` that the module declares, in the form that naga takes.
fn override_values(
    module: &naga::Module,
    overrides: &[Override],
    used_overrides: &mut HashSet<String>,
) -> Vec<OverrideValue> {
    let mut values = Vec::new();
    for Override { name, value } in overrides {
        let Some(key) = override_key(module, name) else {
            continue;
        };
        used_overrides.insert(name.clone());
        // naga takes every value as a double, and converts it to the declared type.
        let bits = value.to_bits(ScalarType::Float(64)).unwrap_or_default();
        let value = f64::from_bits(bits);
        values.push(OverrideValue { key, value });
    }
    values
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

/// Every capability but those that naga can do without, so that packed bytes need no optional feature.
fn allowed_capabilities() -> naga::FastHashSet<Capability> {
    const ABOVE_ALL: u32 = 1 << 13;
    let all = (0..ABOVE_ALL).filter_map(Capability::from_u32);
    all.filter(|capability| !matches!(capability, Capability::Int8 | Capability::DotProduct))
        .collect()
}

/// A source and its text, which together give errors their place.
struct WgslFile<'s> {
    source: &'s Source,
    wgsl: Wgsl,
}

impl<'s> WgslFile<'s> {
    fn compile(
        &mut self,
        overrides: &[Override],
        used_overrides: &mut HashSet<String>,
    ) -> Result<Vec<Compiled<'s>>> {
        let name_source = |error| self.source.name_in(error);
        let token_count = limits::check_text(&self.wgsl)?;
        let mut module = self.parse()?;
        if let Some(text) = alignment::state_missed(&self.wgsl.text, &module) {
            self.wgsl.text = text.into();
            module = self.parse()?;
        }
        let sizes = limits::check_types(&module).map_err(name_source)?;
        let entry_point_count = module.entry_points.len();
        let size = token_count.max(limits::count_expressions(&module));
        // The baker counts the SPIR-V again, together with that of the other sources. This stops early.
        let mut budget = Budget::default();
        budget
            .charge_copies(size, entry_point_count)
            .map_err(name_source)?;
        let info = self.validate(&module)?;
        limits::check_values(&self.wgsl, &module, &info, &sizes)?;
        ensure!(
            !module.entry_points.is_empty(),
            Shader,
            "{}: there is no entry point",
            self.source.path.display()
        );
        self.wgsl.overrides = override_values(&module, overrides, used_overrides);

        let mut compiled = Vec::new();
        for entry_point in &module.entry_points {
            let isolated = isolate(&module, &info, entry_point, &self.wgsl.overrides)
                .map_err(|cause| self.error(None, &cause))?;
            let mut spirv = self.write_spirv(&isolated, entry_point_count)?;
            let lines = Lines::of(&spirv, file_name);
            budget.charge(&spirv, &lines).map_err(name_source)?;
            workarounds::apply(&mut spirv);
            compiled.push(Compiled {
                source: self.source,
                lines,
                module: spirv,
                aliases: Vec::new(),
                wgsl: Some(self.wgsl.clone()),
            });
        }
        Ok(compiled)
    }

    fn parse(&self) -> Result<naga::Module> {
        let text = &self.wgsl.text;
        naga::front::wgsl::parse_str(text).map_err(|cause| self.error(cause.location(text), &cause))
    }

    fn validate(&self, module: &naga::Module) -> Result<ModuleInfo> {
        validate(module).map_err(|cause| {
            // The spans go from the function in to the expression at fault.
            let innermost = cause.spans().last();
            let location = innermost.map(|(span, _)| span.location(&self.wgsl.text));
            self.error(location, &cause)
        })
    }

    /// Writes a module of one entry point, out of the text's `entry_point_count`.
    fn write_spirv(&self, module: &naga::Module, entry_point_count: usize) -> Result<Module> {
        // The writer needs an analysis of the module as it is now.
        let info = self.validate(module)?;
        let entry_point = &module.entry_points[0];
        let line_search = (self.wgsl.text.len())
            .saturating_mul(limits::count_expressions(module))
            .saturating_mul(entry_point_count);
        let debug_info = spv::DebugInfo {
            source_code: &self.wgsl.text,
            file_name: &self.wgsl.file_name,
            language: spv::SourceLanguage::WGSL,
        };
        let options = spv::Options {
            lang_version: (1, 3),
            // Leaving out the default flags keeps Y as the shader wrote it.
            flags: spv::WriterFlags::DEBUG,
            capabilities: Some(allowed_capabilities()),
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
            // Many devices with `f16` cannot pass it between stages, so it goes as `f32`.
            use_storage_input_output_16: false,
            // Shaders are trusted to end, and a counter in every loop costs time.
            force_loop_bounding: false,
            debug_info: (line_search <= MAX_LINE_SEARCH).then_some(debug_info),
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
