//! The tables in which a driver's objects are found by id.

use super::Driver;
use parking_lot::Mutex;
use std::ops::Index;
use std::sync::Arc;

/// Values at small recycled indices.
pub(super) struct Table<T> {
    slots: Vec<Option<T>>,
    free: Vec<u32>,
}

impl<T> Table<T> {
    fn new() -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
        }
    }

    pub fn insert(&mut self, value: T) -> u32 {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.slots[slot as usize] = Some(value);
        slot
    }

    #[inline]
    fn get(&self, slot: u32) -> &T {
        self.slots[slot as usize]
            .as_ref()
            .expect("the core keeps the objects that it names alive")
    }

    fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    fn remove(&mut self, slot: u32) -> Option<T> {
        self.free.push(slot);
        self.slots[slot as usize].take()
    }
}

macro_rules! objects {
    ($($variant:ident($id:ident) in $table:ident: $native:ty,)*) => {
        $(
            #[doc = concat!("Names one of a driver's ", stringify!($table), ".")]
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub struct $id(pub(crate) u32);

            impl From<$id> for ObjectId {
                fn from(id: $id) -> Self {
                    Self::$variant(id)
                }
            }

            impl<D: Driver> Index<$id> for Objects<D> {
                type Output = $native;

                #[inline]
                fn index(&self, id: $id) -> &$native {
                    self.$table.get(id.0)
                }
            }
        )*

        /// An object that is being destroyed.
        pub enum Object<D: Driver> {
            /// One of the lists.
            List(D::List),
            $(#[doc = concat!("One of the ", stringify!($table), ".")] $variant($native),)*
        }

        #[derive(Clone, Copy)]
        pub(crate) enum ObjectId {
            List(ListId),
            $($variant($id),)*
        }

        /// A driver's live objects, indexed by their ids.
        pub struct Objects<D: Driver> {
            /// These have a lock of their own, so that a thread that has made one need not wait for those that are
            /// still reading the other tables to make theirs.
            pub(super) lists: Mutex<Table<D::List>>,
            $(pub(super) $table: Table<$native>,)*
        }

        impl<D: Driver> Objects<D> {
            pub(super) fn new() -> Self {
                Self { lists: Mutex::new(Table::new()), $($table: Table::new(),)* }
            }

            pub(super) fn len(&self) -> usize {
                self.lists.lock().len() $(+ self.$table.len())*
            }

            pub(super) fn remove(&mut self, id: ObjectId) -> Option<Object<D>> {
                match id {
                    ObjectId::List(id) => self.remove_list(id),
                    $(ObjectId::$variant(id) => self.$table.remove(id.0).map(Object::$variant),)*
                }
            }

            /// Removes every object, each before those that it refers to.
            pub(super) fn drain(&mut self, mut destroy: impl FnMut(Object<D>)) {
                self.lists.get_mut().slots.drain(..).flatten().map(Object::List).for_each(&mut destroy);
                $(self.$table.slots.drain(..).flatten().map(Object::$variant).for_each(&mut destroy);)*
            }
        }
    };
}

objects! {
    Queries(QueriesId) in queries: D::Queries,
    Pipeline(PipelineId) in pipelines: D::Pipeline,
    Set(SetId) in sets: D::Set,
    SetLayout(SetLayoutId) in layouts: D::SetLayout,
    Sampler(SamplerId) in samplers: D::Sampler,
    View(ViewId) in views: D::View,
    Texture(TextureId) in textures: D::Texture,
    Buffer(BufferId) in buffers: D::Buffer,
    Surface(SurfaceId) in surfaces: Arc<Mutex<D::Surface>>,
}

/// Names one of a driver's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListId(pub(crate) u32);

impl From<ListId> for ObjectId {
    fn from(id: ListId) -> Self {
        Self::List(id)
    }
}

impl<D: Driver> Objects<D> {
    /// A list, which stays alive while the steps that name it do.
    pub fn list(&self, id: ListId) -> D::List {
        *self.lists.lock().get(id.0)
    }

    pub(super) fn remove_list(&self, id: ListId) -> Option<Object<D>> {
        self.lists.lock().remove(id.0).map(Object::List)
    }
}
