//! A baked shader and its entry points, each as SPIR-V and as GLSL.

use crate::spirv::Module;
use crate::{Reflection, Result, Target, Warning, Wgsl, bail, ensure};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

/// The block into which the baker gathers loose uniforms.
pub const LOOSE_UNIFORM_BLOCK: &str = "RhiLooseUniforms";

/// A baked shader: one or more entry points, in every form that a backend needs. It is cheap to
/// clone.
///
/// ```
/// use rhi::Stage;
///
/// let shader = rhi::bake::glsl(Stage::Compute, "layout(local_size_x = 8) in; void main() {}")?;
/// assert!(shader.warnings().is_empty()); // Every backend can take it.
///
/// // A shader belongs to no device. Pipelines compile it for one.
/// let pipeline = rhi::open()?.new_compute_pipeline(&shader)?;
/// assert_eq!(pipeline.workgroup_size(), [8, 1, 1]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "QShader")]
pub struct Shader {
    pub(crate) entries: Arc<[Entry]>,
}

impl Shader {
    /// Returns the reflection of each of the shader's entry points.
    pub fn entry_points(&self) -> impl ExactSizeIterator<Item = &Reflection> {
        self.entries.iter().map(|entry| &entry.reflection)
    }

    /// Says which entry points will not run on which backend, and why. wgpu is tried over each API that it reaches.
    pub fn warnings(&self) -> Vec<String> {
        self.entries
            .iter()
            .flat_map(Entry::describe_warnings)
            .collect()
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry_points: Vec<_> = self
            .entry_points()
            .map(|entry| (entry.stage, &entry.entry_point))
            .collect();
        f.debug_tuple("Shader").field(&entry_points).finish()
    }
}

/// The entries of a shader. This is no method, so that it stays out of the public API.
pub fn entries(shader: &Shader) -> &[Entry] {
    &shader.entries
}

/// Makes a shader of these entries. There has to be one at least, and no two may share both stage and name.
pub fn package(entries: Vec<Entry>) -> Result<Shader> {
    ensure!(!entries.is_empty(), Shader, "the shader has no entry point");
    let mut seen = HashSet::new();
    for entry in &entries {
        let stage = entry.reflection.stage;
        let name = &entry.reflection.entry_point;
        let is_new = seen.insert((stage, name));
        ensure!(
            is_new,
            Shader,
            "there are two {stage} entry points named `{name}`; bake them into separate packages"
        );
    }
    Ok(Shader {
        entries: entries.into(),
    })
}

/// One entry point of a [`Shader`].
#[derive(Clone, Debug)]
pub struct Entry {
    /// A module with this entry point alone.
    pub spirv: Vec<u32>,
    /// Pairs of constant ids. The first is hidden from users, and takes the value of the second.
    pub aliases: Vec<(u32, u32)>,
    /// The translation into each dialect of GLSL, or the reason why it failed.
    pub glsl: Vec<(Dialect, Result<Glsl, String>)>,
    /// The targets that refused its translation when it was baked. A version 1 package has none.
    pub warnings: Vec<Warning>,
    /// The source, if it was WGSL. wgpu is given that, and not the SPIR-V. A version 1 package has none.
    pub wgsl: Option<Wgsl>,
    /// The entry point's interface. It is derived from `spirv`, so that the two cannot disagree.
    pub reflection: Reflection,
}

impl Entry {
    /// Reflects `spirv`, and makes an entry that has no translations yet.
    pub fn new(spirv: Vec<u32>, aliases: Vec<(u32, u32)>) -> Result<Self> {
        let mut reflection = Module::parse(&spirv)?.reflect()?;

        // Users never see a hidden constant, only the one that it follows.
        let followed_by = |id: u32| {
            let (_, followed) = aliases.iter().find(|&&(hidden, _)| hidden == id)?;
            Some(*followed)
        };
        reflection
            .constants
            .retain(|constant| followed_by(constant.id).is_none());
        for id in reflection.workgroup_size_constants.iter_mut().flatten() {
            if let Some(followed) = followed_by(*id) {
                *id = followed;
            }
        }

        Ok(Self {
            spirv,
            aliases,
            glsl: Vec::new(),
            warnings: Vec::new(),
            wgsl: None,
            reflection,
        })
    }

    /// Why baking found that a target refuses the translation, if it did.
    pub fn warning_for(&self, target: Target) -> Option<&str> {
        let warning = self
            .warnings
            .iter()
            .find(|warning| warning.target == target)?;
        Some(&warning.reason)
    }

    fn describe_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for target in Target::OPENGL {
            if let Some((_, Err(reason))) = self.best_glsl(target.newest_dialect()) {
                warnings.push(format!("will not run on {target}: {reason}"));
            } else if let Some(reason) = self.warning_for(target) {
                warnings.push(format!("will not run on {target}: {reason}"));
            }
        }
        let reasons = Target::WGPU.map(|target| self.warning_for(target));
        if let Some(first) = reasons[0]
            && reasons.iter().all(|&reason| reason == Some(first))
        {
            warnings.push(format!("will not run on wgpu: {first}"));
            return warnings;
        }
        for (target, reason) in Target::WGPU.into_iter().zip(reasons) {
            warnings.extend(reason.map(|reason| format!("will not run on {target}: {reason}")));
        }
        warnings
    }

    fn best_glsl(&self, dialect: Dialect) -> Option<&(Dialect, Result<Glsl, String>)> {
        let usable = self
            .glsl
            .iter()
            .filter(|(other, _)| other.es == dialect.es && other.version <= dialect.version);
        // Any translation that succeeded is better than a newer one that failed.
        usable.max_by_key(|(dialect, glsl)| (glsl.is_ok(), dialect.version))
    }

    /// The newest translation that a compiler for `dialect` accepts.
    pub fn glsl_for(&self, dialect: Dialect) -> Result<(Dialect, &Glsl)> {
        let stage = self.reflection.stage;
        match self.best_glsl(dialect) {
            Some((dialect, Ok(glsl))) => Ok((*dialect, glsl)),
            Some((dialect, Err(why))) => bail!(
                Unsupported,
                "it will not run on {}, as {dialect}: {why}",
                dialect.target()
            ),
            None => bail!(Unsupported, "{dialect} has no {stage} shaders"),
        }
    }
}

/// A version of GLSL or ESSL. Stored in packages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    /// Whether the dialect is for OpenGL ES.
    pub es: bool,
    /// The number after `#version`.
    pub version: u32,
}

impl Dialect {
    /// The API that takes it.
    pub fn target(self) -> Target {
        if self.es { Target::Gles } else { Target::Gl }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let language = if self.es { "ESSL" } else { "GLSL" };
        write!(f, "{language} {}", self.version)
    }
}

/// An entry point as GLSL, with the placeholders that `docs/package-format.md` lists. Stored in packages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Glsl {
    /// The source text.
    pub source: String,
    /// Element `n` says what the text calls `RHI_resource{n}_`.
    pub resources: Vec<GlslResource>,
}

/// A block, image or sampler of a [`Glsl`] text. Stored in packages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GlslResource {
    /// An index into [`Reflection::resources`], or `None` for the loose uniforms.
    pub resource: Option<u32>,
    /// For a texture declared apart from its sampler, the sampler's index.
    pub sampler: Option<u32>,
}
