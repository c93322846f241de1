//! Textures.

use super::texture_checks::check_spec;
use crate::backend::AnyDriver;
use crate::backend::{Access, TextureId, ViewId, ViewSpec};
use crate::device::{Device, HandleKind, Named, Slot};
use crate::sync::{Description, Interval, ResourceKey, Role, TextureShape};
use crate::types::native::{ExternalMemory, NativeTexture};
use crate::types::{FormatSupport, FormatUses, TextureFormat, TextureSpec, TextureUsage};
use parking_lot::Mutex;
use rhi_shader::{Error, Result, TextureKind, ensure, error};
use rustc_hash::FxHashMap;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Frames are numbered from 1, so this is no frame's number.
const NO_FRAME: u64 = 0;

/// A texture on the device, with row 0 at the top. Clones share its texels.
///
/// ```
/// use rhi::{TextureDesc, TextureFormat};
///
/// # let rhi = rhi::open()?;
/// // The data fills level 0, and the other mip levels are generated from it.
/// let desc = TextureDesc::new_2d(TextureFormat::R8Unorm, 2, 2).mipmapped();
/// let texture = rhi.new_texture_with(desc, &[0u8, 200, 200, 0])?;
///
/// let mut frame = rhi.begin_frame()?;
/// let smallest = frame.read_back_texture::<u8>(texture.region().level(1))?;
/// frame.end()?;
/// assert_eq!(smallest.wait()?, [100]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "QRhiTexture", alias = "QRhiRenderBuffer")]
pub struct Texture(Arc<Inner>);
handle_traits!(Texture);

struct Inner {
    slot: Slot,
    id: TextureId,
    spec: TextureSpec,
    support: FormatSupport,
    owner: Owner,
    /// The native views that have been asked for so far.
    views: Mutex<FxHashMap<ViewSpec, ViewId>>,
}

/// Whose native texture it is.
enum Owner {
    /// rhi made it.
    Library,
    /// The embedding application made it, and rhi only borrows it.
    Host {
        /// The kinds of copy that it is known to refuse.
        refused_copies: Access,
    },
    /// rhi made it for others to use too.
    Exporter {
        /// Whether they may yet, after which it is handled like the host's.
        is_handed_over: AtomicBool,
    },
    /// rhi made it for a swapchain, to go with a window's images.
    Swapchain,
    /// It is a window's image.
    Window {
        /// The only frame that may use it, or [`NO_FRAME`].
        frame: AtomicU64,
    },
}

/// The layers and levels that some work touches. A volume has one layer.
#[derive(Clone, Debug)]
pub(crate) struct Subresources {
    pub levels: Range<u32>,
    pub layers: Range<u32>,
}

impl Subresources {
    pub fn overlaps(&self, other: &Self) -> bool {
        ranges_overlap(&self.levels, &other.levels) && ranges_overlap(&self.layers, &other.layers)
    }
}

fn ranges_overlap(first: &Range<u32>, second: &Range<u32>) -> bool {
    first.start < second.end && second.start < first.end
}

impl Drop for Inner {
    fn drop(&mut self) {
        let device = &self.slot.device;
        // SAFETY: sets and unfinished work hold the texture of each view that they use, and this
        // was the last handle.
        unsafe {
            for &view in self.views.get_mut().values() {
                device.destroy(view);
            }
            device.destroy(self.id);
        }
        let bytes = self.spec.bytes();
        device.counters.texture_bytes.fetch_sub(bytes, Relaxed);
    }
}

impl Texture {
    pub(crate) fn create(device: &Arc<Device>, spec: TextureSpec) -> Result<Self> {
        let owner = if spec.usage.contains(TextureUsage::EXPORT) {
            Owner::Exporter {
                is_handed_over: AtomicBool::new(false),
            }
        } else {
            Owner::Library
        };
        Self::create_for(owner, device, spec)
    }

    /// Makes a texture that goes with a window's images.
    pub(crate) fn create_for_swapchain(device: &Arc<Device>, spec: TextureSpec) -> Result<Self> {
        Self::create_for(Owner::Swapchain, device, spec)
    }

    fn create_for(owner: Owner, device: &Arc<Device>, spec: TextureSpec) -> Result<Self> {
        // SAFETY: the spec is checked first.
        Self::checked(owner, device, spec, |driver, spec| unsafe {
            driver.create_texture(spec, None)
        })
    }

    /// Makes a handle for a texture of the host's.
    ///
    /// # Safety
    /// That matches `spec`, and outlives the handle.
    pub(crate) unsafe fn wrap(
        device: &Arc<Device>,
        spec: TextureSpec,
        native: NativeTexture,
    ) -> Result<Self> {
        let mut refused_copies = Access::empty();
        if let NativeTexture::Object {
            can_copy_from,
            can_copy_to,
            ..
        } = native
        {
            refused_copies.set(Access::COPY_READ, !can_copy_from);
            refused_copies.set(Access::COPY_WRITE, !can_copy_to);
        }
        // SAFETY: the spec is checked first, and the caller answers for the host's texture.
        Self::checked(
            Owner::Host { refused_copies },
            device,
            spec,
            |driver, spec| unsafe { driver.create_texture(spec, Some(native)) },
        )
    }

    /// Makes a texture over memory that another API or process has exported.
    ///
    /// # Safety
    /// That memory was allocated for such a texture.
    pub(crate) unsafe fn import(
        device: &Arc<Device>,
        spec: TextureSpec,
        memory: &ExternalMemory,
    ) -> Result<Self> {
        let owner = Owner::Host {
            refused_copies: Access::empty(),
        };
        // SAFETY: the spec is checked first, and the caller answers for the memory.
        Self::checked(owner, device, spec, |driver, spec| unsafe {
            driver.import_texture(spec, memory)
        })
    }

    fn checked(
        owner: Owner,
        device: &Arc<Device>,
        spec: TextureSpec,
        create: impl FnOnce(&dyn AnyDriver, &TextureSpec) -> Result<TextureId>,
    ) -> Result<Self> {
        let support = device.format_support(spec.format)?;
        let name = Named::new("texture", &spec.label);
        check_spec(&spec, device, support).map_err(|error| error.about(name))?;
        ensure!(
            matches!(owner, Owner::Library) || !spec.usage.contains(TextureUsage::TABLE),
            Unsupported,
            "others use {name}, so it cannot be in a table; copy it to one of rhi's"
        );
        ensure!(
            matches!(owner, Owner::Exporter { .. }) || !spec.usage.contains(TextureUsage::EXPORT),
            InvalidInput,
            "{name} is not rhi's, so it cannot have `TextureUsage::EXPORT`"
        );
        let id = device.call("create_texture", |driver| create(driver, &spec));
        let id = id.map_err(|error| error.about(name))?;
        Ok(Self::new(device, id, spec, support, owner))
    }

    /// Makes a handle for a window's image, which no frame may use yet.
    pub(crate) fn of_window(
        device: &Arc<Device>,
        id: TextureId,
        spec: TextureSpec,
        support: FormatSupport,
    ) -> Self {
        let owner = Owner::Window {
            frame: AtomicU64::new(NO_FRAME),
        };
        Self::new(device, id, spec, support, owner)
    }

    fn new(
        device: &Arc<Device>,
        id: TextureId,
        spec: TextureSpec,
        support: FormatSupport,
        owner: Owner,
    ) -> Self {
        let bytes = spec.bytes();
        device.counters.texture_bytes.fetch_add(bytes, Relaxed);
        let role = if spec.usage.contains(TextureUsage::TABLE) {
            Role::Member
        } else {
            Role::Plain
        };
        let slot = Slot::new(device, HandleKind::Texture).with_role(role);
        Self(Arc::new(Inner {
            slot,
            id,
            spec,
            support,
            owner,
            views: Mutex::default(),
        }))
    }

    /// Returns the texture's shape, such as 2D or cube.
    pub fn kind(&self) -> TextureKind {
        self.0.spec.kind
    }

    /// Returns the texture's format.
    pub fn format(&self) -> TextureFormat {
        self.0.spec.format
    }

    /// Returns the width of the texture's mip level 0, in texels.
    pub fn width(&self) -> u32 {
        self.0.spec.size[0]
    }

    /// Returns the height of the texture's mip level 0, in texels.
    pub fn height(&self) -> u32 {
        self.0.spec.size[1]
    }

    /// Returns the width, height, and depth or number of layers of a mip level.
    #[doc(alias = "sizeForMipLevel")]
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.0.spec.extent(level)
    }

    /// Returns the texture's number of layers, counting six for each cube. A volume has one.
    pub fn layers(&self) -> u32 {
        self.0.spec.layers
    }

    /// Returns the texture's number of mip levels.
    pub fn levels(&self) -> u32 {
        self.0.spec.levels
    }

    /// Returns the texture's number of samples per texel.
    pub fn samples(&self) -> u32 {
        self.0.spec.samples
    }

    /// Returns the ways in which the texture may be bound or drawn to.
    pub fn usage(&self) -> TextureUsage {
        self.0.spec.usage
    }

    /// Returns the texture's label, which may be empty.
    pub fn label(&self) -> &str {
        &self.0.spec.label
    }

    /// Returns the Vulkan image or OpenGL texture behind the texture. Name the texture in
    /// [`Frame::run_native`](crate::Frame::run_native) before any outside use.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported) on `wgpu` and `null`, which have no native
    /// handles, and for a multisampled texture that OpenGL has to keep in a renderbuffer.
    pub fn native(&self) -> Result<NativeTexture> {
        self.device()
            .while_open(|driver| driver.native_texture(self.id()))
    }

    /// Returns a new handle to the texture's memory, for another API or process to import.
    ///
    /// # Errors
    ///
    /// - [`InvalidInput`](crate::ErrorKind::InvalidInput) if the texture lacks
    ///   [`TextureUsage::EXPORT`].
    /// - [`Unsupported`](crate::ErrorKind::Unsupported) on `wgpu`, which shares textures only with
    ///   its host.
    pub fn export(&self) -> Result<ExternalMemory> {
        self.check_usage(TextureUsage::EXPORT)?;
        self.device()
            .while_open(|driver| driver.export_texture(self.id()))
    }

    /// Gives the handle that the native object with this key already has, or else makes this one its handle.
    #[doc(hidden)]
    pub fn sole_handle(&self, key: u64) -> Self {
        Self(self.device().shared_handles.find_or_insert(key, &self.0))
    }

    /// Shows the backend's object behind a texture that others may use, to the crate that embeds that backend.
    #[doc(hidden)]
    pub fn with_object<T>(&self, inspect: impl FnOnce(&dyn Any) -> Result<T>) -> Result<T> {
        if !self.is_borrowed() {
            self.check_usage(TextureUsage::EXPORT)?;
        }
        self.device()
            .while_open(|driver| inspect(driver.texture_object(self.id())))
    }

    /// Notes that an exportable texture has its first contents, and is others' to use from now on.
    pub(crate) fn start_sharing(&self) {
        if let Owner::Exporter { is_handed_over } = &self.0.owner {
            is_handed_over.store(true, Relaxed);
        }
    }

    pub(crate) fn id(&self) -> TextureId {
        self.0.id
    }

    pub(crate) fn spec(&self) -> &TextureSpec {
        &self.0.spec
    }

    pub(crate) fn key(&self) -> ResourceKey {
        self.0.slot.key()
    }

    pub(crate) fn shape(&self) -> TextureShape {
        TextureShape {
            id: self.id(),
            layers: self.layers(),
        }
    }

    /// Says whether there is another handle of it.
    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    pub(crate) fn is_window_image(&self) -> bool {
        matches!(self.0.owner, Owner::Window { .. })
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        match &self.0.owner {
            Owner::Exporter { is_handed_over } => is_handed_over.load(Relaxed),
            owner => matches!(owner, Owner::Host { .. }),
        }
    }

    /// Describes it to the hazard tracker, for which each layer of each level is one unit.
    pub(crate) fn description(&self) -> Description {
        Description {
            units: u64::from(self.levels()) * u64::from(self.layers()),
            is_written: self.is_borrowed() || self.device().capabilities.zeroes_textures,
            is_borrowed: self.is_borrowed(),
        }
    }

    /// Says which frame, if any, may use a window's image.
    pub(crate) fn lend_to(&self, borrower: Option<u64>) {
        if let Owner::Window { frame } = &self.0.owner {
            frame.store(borrower.unwrap_or(NO_FRAME), Relaxed);
        }
    }

    /// Fails unless a frame of this device, or a command list if `user` is `None`, may use it.
    pub(crate) fn check_user(&self, device: &Device, user: Option<u64>) -> Result<()> {
        device.check_owns(self.device(), self.name())?;
        if let Owner::Window { frame } = &self.0.owner {
            ensure!(
                user == Some(frame.load(Relaxed)),
                InvalidInput,
                "a window's image serves only the frame that acquired it"
            );
        }
        Ok(())
    }

    pub(crate) fn format_allows(&self, uses: FormatUses) -> bool {
        self.0.support.allows(uses)
    }

    pub(crate) fn is_1d(&self) -> bool {
        self.0.spec.is_1d()
    }

    pub(crate) fn device(&self) -> &Arc<Device> {
        &self.0.slot.device
    }

    pub(crate) fn name(&self) -> Named<'_> {
        Named::new("texture", self.label())
    }

    pub(crate) fn is_volume(&self) -> bool {
        self.kind() == TextureKind::D3
    }

    pub(crate) fn everything(&self) -> Subresources {
        Subresources {
            levels: 0..self.levels(),
            layers: 0..self.layers(),
        }
    }

    /// The ranges of units, as hazards are tracked, that some levels and layers make up. Units are
    /// numbered level by level, so there is one range for each level unless every layer is
    /// included.
    pub(crate) fn unit_ranges(
        &self,
        part: &Subresources,
    ) -> impl Iterator<Item = Interval> + use<> {
        let per_level = u64::from(self.layers());
        let first_level = Interval::new(part.layers.start.into(), part.layers.end.into());
        let mut range = first_level.shifted(u64::from(part.levels.start) * per_level);
        let mut count = part.levels.len() as u64;
        if range.len() == per_level {
            // Whole levels lie end to end.
            range.end = range.start + count * per_level;
            count = 1;
        }
        (0..count).map(move |level| range.shifted(level * per_level))
    }

    /// Fails if it is the host's, and lacks the usage for a copy that reads it, or for one that writes it.
    #[inline]
    pub(crate) fn check_copy(&self, access: Access) -> Result<()> {
        let Owner::Host { refused_copies } = self.0.owner else {
            return Ok(());
        };
        let usage = if access == Access::COPY_READ {
            "COPY_SRC"
        } else {
            "COPY_DST"
        };
        ensure!(
            !refused_copies.contains(access),
            InvalidInput,
            "{} is the host's, and this call needs it to have the usage `{usage}`",
            self.name()
        );
        Ok(())
    }

    pub(crate) fn check_usage(&self, usage: TextureUsage) -> Result<()> {
        if self.usage().contains(usage) {
            return Ok(());
        }
        Err(self.lacks_usage(usage))
    }

    #[cold]
    fn lacks_usage(&self, usage: TextureUsage) -> Error {
        let name = self.name();
        if matches!(self.0.owner, Owner::Host { .. }) {
            return error!(
                InvalidInput,
                "{name} is the host's, and lacks `TextureUsage::{usage}`; make it with its own API's usage for that, and wrap it with this one"
            );
        }
        if !matches!(self.0.owner, Owner::Swapchain | Owner::Window { .. }) {
            return error!(
                InvalidInput,
                "{name} was not made for this use; add `TextureUsage::{usage}` when making it"
            );
        }
        let remedy = if usage == TextureUsage::SRGB_VIEWS {
            "choose its encoding with `SwapchainDesc::srgb`"
        } else {
            "use a texture of your own, and copy or resolve between that and the window"
        };
        error!(
            InvalidInput,
            "{name} belongs to a swapchain, so it cannot have `TextureUsage::{usage}`; {remedy}"
        )
    }

    pub(crate) fn check_format_allows(&self, uses: FormatUses) -> Result<()> {
        let name = self.name();
        let format = self.format();
        ensure!(
            self.format_allows(uses),
            Unsupported,
            "{name} is {format:?}, which lacks {uses} on this device"
        );
        Ok(())
    }

    /// The native view for a checked `spec`, which is made once and lives as long as the texture.
    pub(crate) fn native_view(&self, spec: &ViewSpec) -> Result<ViewId> {
        if let Some(&view) = self.0.views.lock().get(spec) {
            return Ok(view);
        }
        // On OpenGL this may wait for a submission, so threads that want other views must not wait
        // for the lock.
        // SAFETY: the spec comes from `TextureView::resolve`, and the view is destroyed before the
        // texture.
        let made = self.device().call("create_view", |driver| unsafe {
            driver.create_view(self.id(), spec)
        })?;
        let kept = *self.0.views.lock().entry(spec.clone()).or_insert(made);
        if kept != made {
            // SAFETY: another thread made the view first, so nothing has seen this one.
            unsafe { self.device().destroy(made) };
        }
        Ok(kept)
    }
}
