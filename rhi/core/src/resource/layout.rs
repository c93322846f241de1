//! Set layouts. Equal ones are shared, so that comparing two is comparing their addresses.

use super::BindingKey;
use crate::backend::{Bound, LayoutEntry, SetId, SetLayoutId};
use crate::device::{Device, Owned};
use parking_lot::Mutex;
use rhi_shader::{Resource, ResourceKind, Result};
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
    /// Whether it is a storage texture with no format qualifier.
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

impl SetLayout {
    /// Makes a native set of this layout.
    ///
    /// # Safety
    /// `resources` fill the entries, suit them, and outlive the work that uses the set.
    pub unsafe fn create_set(&self, resources: &[Bound]) -> Result<SetId> {
        let Owned { device, id } = &self.native;
        // SAFETY: the caller makes the same promise.
        device.call("create_set", |driver| unsafe {
            driver.create_set(*id, resources)
        })
    }
}

#[derive(PartialEq, Eq, Hash)]
struct LayoutKey {
    entries: Vec<LayoutEntry>,
    variables: Vec<Variable>,
}

/// A device's live layouts.
#[derive(Default)]
pub(crate) struct Layouts(Mutex<HashMap<LayoutKey, Weak<SetLayout>>>);

impl Layouts {
    /// Gives the layout with these entries, which a pipeline has checked against the device.
    pub fn intern(
        &self,
        device: &Arc<Device>,
        entries: Vec<LayoutEntry>,
        variables: Vec<Variable>,
    ) -> Result<Arc<SetLayout>> {
        let key = LayoutKey { entries, variables };
        let mut known = self.0.lock();
        if let Some(layout) = known.get(&key).and_then(Weak::upgrade) {
            return Ok(layout);
        }
        if known.len() == known.capacity() {
            known.retain(|_, layout| layout.strong_count() > 0);
        }
        // SAFETY: the pipeline's interface has checked the entries against the limits.
        let id = device.call("create_set_layout", |driver| unsafe {
            driver.create_set_layout(&key.entries)
        })?;
        let layout = Arc::new(SetLayout {
            native: Owned::new(device, id),
            entries: key.entries.clone(),
            variables: key.variables.clone(),
        });
        known.insert(key, Arc::downgrade(&layout));
        Ok(layout)
    }
}
