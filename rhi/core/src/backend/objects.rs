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
        Self { slots: Vec::new(), free: Vec::new() }
    }

    pub fn insert(&mut self, value: T) -> u32 {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.slots[slot as usize] = Some(value);
        slot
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
                    self.$table.slots[id.0 as usize].as_ref().expect("the core keeps the objects that it names alive")
                }
            }
        )*

        /// An object that is being destroyed.
        pub enum Object<D: Driver> {
            $(#[doc = concat!("One of the ", stringify!($table), ".")] $variant($native),)*
        }

        #[derive(Clone, Copy)]
        pub(crate) enum ObjectId {
            $($variant($id),)*
        }

        /// A driver's live objects, indexed by their ids.
        pub struct Objects<D: Driver> {
            $(pub(super) $table: Table<$native>,)*
        }

        impl<D: Driver> Objects<D> {
            pub(super) fn new() -> Self {
                Self { $($table: Table::new(),)* }
            }

            pub(super) fn len(&self) -> usize {
                0 $(+ self.$table.slots.len() - self.$table.free.len())*
            }

            pub(super) fn remove(&mut self, id: ObjectId) -> Option<Object<D>> {
                match id {
                    $(ObjectId::$variant(id) => self.$table.remove(id.0).map(Object::$variant),)*
                }
            }

            /// Removes every object, each before those that it refers to.
            pub(super) fn drain(&mut self, mut destroy: impl FnMut(Object<D>)) {
                $(self.$table.slots.drain(..).flatten().map(Object::$variant).for_each(&mut destroy);)*
            }
        }
    };
}

objects! {
    List(ListId) in lists: D::List,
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
