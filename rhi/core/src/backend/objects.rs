//! The tables in which a driver's objects are found by id.
//!
//! A lookup takes no lock and slots never move. So a thread can add objects while another translates a long
//! submission, and neither waits for the other.

use super::Driver;
use parking_lot::Mutex;
use std::cell::UnsafeCell;
use std::ops::Index;
use std::sync::Arc;

/// Values at small indices, which are reused.
pub(super) struct Table<T> {
    slots: boxcar::Vec<UnsafeCell<Option<T>>>,
    free: Mutex<Vec<u32>>,
}

// SAFETY: a slot is written only while no live id names it, and read only through a live id.
unsafe impl<T: Send + Sync> Sync for Table<T> {}

impl<T> Table<T> {
    fn new() -> Self {
        Self {
            slots: boxcar::Vec::new(),
            free: Mutex::default(),
        }
    }

    pub fn insert(&self, value: T) -> u32 {
        let Some(index) = self.free.lock().pop() else {
            return self.slots.push(UnsafeCell::new(Some(value))) as u32;
        };
        // SAFETY: the slot was free, so nothing reads it, and only this thread took it off the list.
        unsafe { *self.slots[index as usize].get() = Some(value) };
        index
    }

    #[inline]
    fn get(&self, index: u32) -> &T {
        // SAFETY: the caller of `remove` promises that the slot is not being read and that its id is not used again.
        let slot = unsafe { &*self.slots[index as usize].get() };
        slot.as_ref()
            .expect("the core keeps the objects that it names alive")
    }

    fn len(&self) -> usize {
        let free = self.free.lock();
        self.slots.count() - free.len()
    }

    /// # Safety
    /// Nothing refers to the value, and the index is not used again until `insert` returns it.
    unsafe fn remove(&self, index: u32) -> Option<T> {
        // SAFETY: by the caller's promise, this is the only access to the slot.
        let value = unsafe { (*self.slots[index as usize].get()).take() };
        self.free.lock().push(index);
        value
    }

    fn drain(&mut self) -> impl Iterator<Item = T> + use<T> {
        let table = std::mem::replace(self, Self::new());
        table.slots.into_iter().filter_map(UnsafeCell::into_inner)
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
                0 $(+ self.$table.len())*
            }

            /// # Safety
            /// Nothing refers to the object, and its id is not used again.
            pub(super) unsafe fn remove(&self, id: ObjectId) -> Option<Object<D>> {
                match id {
                    // SAFETY: the caller makes the same promise.
                    $(ObjectId::$variant(id) => unsafe { self.$table.remove(id.0) }.map(Object::$variant),)*
                }
            }

            /// Removes every object, each before those that it refers to.
            pub(super) fn drain(&mut self, mut destroy: impl FnMut(Object<D>)) {
                $(for object in self.$table.drain() {
                    destroy(Object::$variant(object));
                })*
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
    Structure(StructureId) in structures: D::Structure,
    Sampler(SamplerId) in samplers: D::Sampler,
    View(ViewId) in views: D::View,
    Texture(TextureId) in textures: D::Texture,
    Buffer(BufferId) in buffers: D::Buffer,
    Surface(SurfaceId) in surfaces: Arc<Mutex<D::Surface>>,
}
