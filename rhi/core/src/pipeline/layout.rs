//! Set layouts. Equal ones are shared, so that comparing two is comparing their addresses.

use crate::backend::{LayoutEntry, SetLayoutId};
use crate::device::{Device, Owned};
use crate::{BindingKey, Result};
use parking_lot::Mutex;
use rhi_shader::{Resource, ResourceKind};
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Weak};

/// How a shader refers to one entry of a layout.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variable {
    pub set: u32,
    pub number: u32,
    pub name: String,
    pub instance_name: String,
    /// Is it a storage texture with no format qualifier?
    pub takes_any_format: bool,
}

impl Variable {
    pub fn of(resource: &Resource) -> Self {
        Self {
            set: resource.set,
            number: resource.binding,
            name: resource.name.clone(),
            instance_name: resource.instance_name.clone(),
            takes_any_format: matches!(resource.kind, ResourceKind::StorageTexture(ty) if ty.format_qualifier.is_none()),
        }
    }

    pub fn matches(&self, key: &BindingKey) -> bool {
        match key {
            BindingKey::Number(number) => *number == self.number,
            BindingKey::Name(name) => self.is_named(name),
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        !name.is_empty() && (name == self.name || name == self.instance_name)
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = [&self.name, &self.instance_name]
            .into_iter()
            .find(|name| !name.is_empty())
        {
            write!(f, "`{name}` at ")?;
        }
        write!(f, "binding {} of set {}", self.number, self.set)
    }
}

pub(crate) struct SetLayout {
    pub native: Owned<SetLayoutId>,
    pub entries: Vec<LayoutEntry>,
    pub variables: Vec<Variable>,
}

type Key = (Vec<LayoutEntry>, Vec<Variable>);

/// A device's live layouts.
#[derive(Default)]
pub(crate) struct Layouts(Mutex<HashMap<Key, Weak<SetLayout>>>);

impl Layouts {
    pub fn intern(
        &self,
        device: &Arc<Device>,
        entries: Vec<LayoutEntry>,
        variables: Vec<Variable>,
    ) -> Result<Arc<SetLayout>> {
        let (mut known, key) = (self.0.lock(), (entries, variables));
        if let Some(layout) = known.get(&key).and_then(Weak::upgrade) {
            return Ok(layout);
        }
        if known.len() == known.capacity() {
            known.retain(|_, layout| layout.strong_count() > 0);
        }
        let id = device.call("create_set_layout", |driver| {
            driver.create_set_layout(&key.0)
        })?;
        let layout = Arc::new(SetLayout {
            native: Owned::new(device, id),
            entries: key.0.clone(),
            variables: key.1.clone(),
        });
        known.insert(key, Arc::downgrade(&layout));
        Ok(layout)
    }
}
