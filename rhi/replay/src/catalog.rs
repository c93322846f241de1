//! The definitions that are in force at one point of a capture.

use rhi_core::capture::format::{Binding, Call, Definition, Id, Pipeline, Record, Texture};
use rhi_core::{Error, Result, Shader, error};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(crate) struct Catalog {
    definitions: HashMap<Id, Definition>,
    shaders: HashMap<Id, Shader>,
    ever_defined: HashSet<Id>,
}

/// The error for an id that names nothing, or something of another kind.
pub(crate) fn undefined(id: Id) -> Error {
    error!(
        InvalidInput,
        "the capture is damaged: object {} is not what a call takes it for", id.0
    )
}

impl Catalog {
    /// Takes note of a record, if it defines or releases anything.
    pub fn follow(&mut self, record: &Record) -> Result<()> {
        match record {
            Record::Define { id, definition } => {
                // This also keeps a list from running itself.
                if !self.ever_defined.insert(*id) || self.runs_later_list(definition) {
                    return Err(undefined(*id));
                }
                if let Definition::Shader(package) = &**definition {
                    self.shaders.insert(*id, Shader::from_bytes(package)?);
                }
                self.definitions.insert(*id, Definition::clone(definition));
            }
            Record::Release(ids) => {
                for id in ids {
                    self.definitions.remove(id);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn runs_later_list(&self, definition: &Definition) -> bool {
        let is_later =
            |call: &Call| matches!(call, Call::RunList(id) if !self.definitions.contains_key(id));
        matches!(definition, Definition::CommandList(calls) if calls.iter().any(is_later))
    }

    pub fn get(&self, id: Id) -> Result<&Definition> {
        self.definitions.get(&id).ok_or_else(|| undefined(id))
    }

    pub fn shader(&self, id: Id) -> Result<&Shader> {
        self.shaders.get(&id).ok_or_else(|| undefined(id))
    }

    pub fn texture(&self, id: Id) -> Result<&Texture> {
        match self.get(id)? {
            Definition::Texture(texture) => Ok(texture),
            _ => Err(undefined(id)),
        }
    }

    pub fn pipeline(&self, id: Id) -> Result<&Pipeline> {
        match self.get(id)? {
            Definition::Pipeline(pipeline) => Ok(pipeline),
            _ => Err(undefined(id)),
        }
    }

    pub fn bindings(&self, id: Id) -> Result<&[Binding]> {
        match self.get(id)? {
            Definition::Bindings(bindings) => Ok(bindings),
            _ => Err(undefined(id)),
        }
    }

    /// The calls of a command list or a draw list.
    pub fn calls(&self, id: Id) -> Result<&[Call]> {
        match self.get(id)? {
            Definition::CommandList(calls) | Definition::DrawList { calls, .. } => Ok(calls),
            _ => Err(undefined(id)),
        }
    }

    /// Names an object by its label, or else by its id.
    pub fn name(&self, id: Id) -> String {
        match self.kind_and_label(id) {
            (kind, "") => format!("{kind} #{}", id.0),
            (kind, label) => format!("{kind} {label:?}"),
        }
    }

    /// Says whether `text` is an object's label, or its number as in `#5`.
    pub fn is_called(&self, id: Id, text: &str) -> bool {
        let (_, label) = self.kind_and_label(id);
        (!label.is_empty() && text == label) || text == format!("#{}", id.0)
    }

    fn kind_and_label(&self, id: Id) -> (&'static str, &str) {
        match self.definitions.get(&id) {
            Some(Definition::Buffer { label, .. }) => ("buffer", &label[..]),
            Some(Definition::Texture(texture)) => ("texture", &texture.label[..]),
            Some(Definition::Pipeline(pipeline)) => ("pipeline", &pipeline.label[..]),
            Some(Definition::Table { label, .. }) => ("table", &label[..]),
            Some(Definition::Blas { label, .. } | Definition::Tlas { label, .. }) => {
                ("acceleration structure", &label[..])
            }
            Some(Definition::CommandList(_)) => ("command list", ""),
            Some(Definition::DrawList { .. }) => ("draw list", ""),
            _ => ("object", ""),
        }
    }
}
