use crate::spirv::Module;
use crate::{Reflection, Result, Stage, bail, ensure};
use serde::{Deserialize, Serialize};
use std::{fmt, sync::Arc};

/// The block into which the baker gathers loose uniforms.
pub const LOOSE_UNIFORM_BLOCK: &str = "RhiLooseUniforms";

/// A baked shader: one or more entry points, in every form that a backend needs. Cheap to clone.
#[derive(Clone)]
#[doc(alias = "QShader")]
pub struct Shader {
    pub(crate) entries: Arc<[Entry]>,
}

impl Shader {
    /// The interface of each entry point.
    pub fn entry_points(&self) -> impl ExactSizeIterator<Item = &Reflection> {
        self.entries.iter().map(|entry| &entry.reflection)
    }

    /// For each entry point that OpenGL or OpenGL ES cannot express, the reason.
    pub fn warnings(&self) -> Vec<String> {
        let of_entry = |entry: &Entry| {
            [false, true].map(|es| {
                let reason = entry
                    .glsl_for(Dialect {
                        es,
                        version: u32::MAX,
                    })
                    .err()?;
                Some(format!(
                    "will not run on {}: {reason}",
                    if es { "gles" } else { "gl" }
                ))
            })
        };
        self.entries.iter().flat_map(of_entry).flatten().collect()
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

/// Makes a shader of these entries.
pub fn package(entries: Vec<Entry>) -> Result<Shader> {
    ensure!(!entries.is_empty(), Shader, "the shader has no entry point");
    let key = |entry: &Entry| (entry.reflection.stage, entry.reflection.entry_point.clone());
    let mut seen = std::collections::HashSet::<(Stage, String)>::new();
    if let Some((stage, name)) = entries
        .iter()
        .map(key)
        .find(|key| !seen.insert(key.clone()))
    {
        bail!(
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
    /// Its translations, or for each that failed, the reason.
    pub glsl: Vec<(Dialect, Result<Glsl, String>)>,
    /// Derived from `spirv`, so that the two cannot disagree.
    pub reflection: Reflection,
}

impl Entry {
    /// An entry with no translations yet.
    pub fn new(spirv: Vec<u32>, aliases: Vec<(u32, u32)>) -> Result<Self> {
        let mut reflection = Module::parse(&spirv)?.reflect()?;
        reflection
            .constants
            .retain(|constant| aliases.iter().all(|&(hidden, _)| hidden != constant.id));
        for id in reflection.workgroup_size_constants.iter_mut().flatten() {
            *id = aliases
                .iter()
                .find(|(hidden, _)| hidden == id)
                .map_or(*id, |&(_, shown)| shown);
        }
        Ok(Self {
            spirv,
            aliases,
            glsl: Vec::new(),
            reflection,
        })
    }

    /// The newest translation that a compiler for `dialect` accepts.
    pub fn glsl_for(&self, dialect: Dialect) -> Result<(Dialect, &Glsl)> {
        let usable = self
            .glsl
            .iter()
            .filter(|(other, _)| other.es == dialect.es && other.version <= dialect.version);
        let stage = self.reflection.stage;
        match usable.max_by_key(|(dialect, glsl)| (glsl.is_ok(), dialect.version)) {
            Some((dialect, Ok(glsl))) => Ok((*dialect, glsl)),
            Some((dialect, Err(why))) => bail!(
                Unsupported,
                "{dialect} cannot express the {stage} shader: {why}"
            ),
            None => bail!(Unsupported, "{dialect} has no {stage} shaders"),
        }
    }
}

/// A version of GLSL or ESSL. Stored in packages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    /// Whether it is for OpenGL ES.
    pub es: bool,
    /// The number after `#version`.
    pub version: u32,
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}",
            if self.es { "ESSL" } else { "GLSL" },
            self.version
        )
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
