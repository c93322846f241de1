//! Bindings, and the sets that hold them.

use super::{Buffer, BufferSlice, Prepared, ResourceTable, Sampler, TextureView, Tlas};
use crate::device::{Device, HandleKind, Identity, Slot};
use crate::sync::{Interval, ResourceKey};
use crate::types::TextureFormat;
use rhi_shader::Result;
use smallvec::SmallVec;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A binding's number, or the shader's name for it. Both `u32` and strings convert to one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BindingKey {
    /// The number in `layout(binding = …)`.
    Number(u32),
    /// The name of the variable, of the block, or of the block's instance.
    Name(Box<str>),
}

impl From<u32> for BindingKey {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for BindingKey {
    fn from(name: &str) -> Self {
        Self::Name(name.into())
    }
}

impl From<&String> for BindingKey {
    fn from(name: &String) -> Self {
        name.as_str().into()
    }
}

impl From<String> for BindingKey {
    fn from(name: String) -> Self {
        Self::Name(name.into())
    }
}

impl fmt::Display for BindingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "binding {number}"),
            Self::Name(name) => write!(f, "`{name}`"),
        }
    }
}

/// One resource of a binding set, with the number or the name of its binding. Its stages and its
/// kind of access come from the shader.
///
/// ```
/// use rhi::{Binding, BufferUsage, Stage};
///
/// # let rhi = rhi::open()?;
/// let glsl = "layout(binding = 0) uniform Settings { uint factor; };
///     layout(binding = 1) buffer Value { uint value; };
///     void main() { value *= factor; }";
/// let pipeline = rhi.new_compute_pipeline(&rhi::bake::glsl(Stage::Compute, glsl)?)?;
/// let settings = rhi.new_buffer_with(BufferUsage::UNIFORM, &[6u32])?;
/// let value = rhi.new_buffer_with(BufferUsage::STORAGE, &[7u32])?;
/// let bindings = rhi.new_shader_resource_bindings([
///     Binding::buffer(0, &settings),    // By number.
///     Binding::buffer("Value", &value), // By name.
/// ])?;
///
/// let mut frame = rhi.begin_frame()?;
/// frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch(1, 1, 1)?;
/// let product = frame.read_back_buffer::<u32>(&value, ..)?;
/// frame.end()?;
/// assert_eq!(product.wait()?, [42]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "QRhiShaderResourceBinding")]
pub struct Binding {
    pub(crate) key: BindingKey,
    pub(crate) resource: Resource,
}

/// What a [`Binding`] holds.
#[derive(Clone, Debug)]
pub(crate) enum Resource {
    /// The elements of an array of blocks, or just one.
    Buffers(SmallVec<[BufferElement; 1]>),
    BufferTexture(BufferElement, TextureFormat),
    /// The elements of an array, or just one.
    Textures(Vec<TextureElement>),
    Table(ResourceTable),
    Tlas(Tlas),
}

impl Resource {
    pub fn buffers(&self) -> &[BufferElement] {
        match self {
            Self::Buffers(elements) => elements,
            Self::BufferTexture(element, _) => std::slice::from_ref(element),
            Self::Textures(_) => &[],
            Self::Table(table) => std::slice::from_ref(table.indices()),
            Self::Tlas(tlas) => std::slice::from_ref(&tlas.structure().storage),
        }
    }
}

/// Part of a buffer.
#[derive(Clone, Debug)]
pub(crate) struct BufferElement {
    pub buffer: Buffer,
    pub range: Interval,
}

impl From<BufferSlice<'_>> for BufferElement {
    fn from(slice: BufferSlice<'_>) -> Self {
        Self {
            buffer: slice.buffer.clone(),
            range: slice.range(),
        }
    }
}

impl BufferElement {
    pub fn slice(&self) -> BufferSlice<'_> {
        self.buffer.slice(self.range.units())
    }
}

/// A texture, a sampler, or both.
#[derive(Clone, Debug)]
pub(crate) struct TextureElement {
    pub view: Option<TextureView>,
    pub sampler: Option<Sampler>,
}

impl TextureElement {
    fn check(&self, device: &Device) -> Result<()> {
        if let Some(view) = &self.view {
            device.check_owns(view.texture.device(), view.texture.name())?;
        }
        if let Some(sampler) = &self.sampler {
            device.check_owns(sampler.device(), sampler.name())?;
        }
        Ok(())
    }
}

impl Binding {
    /// Binds a buffer or a slice of one to a uniform or storage block.
    #[doc(
        alias = "uniformBuffer",
        alias = "bufferLoad",
        alias = "bufferStore",
        alias = "bufferLoadStore"
    )]
    pub fn buffer<'a>(key: impl Into<BindingKey>, buffer: impl Into<BufferSlice<'a>>) -> Self {
        Self {
            key: key.into(),
            resource: Resource::Buffers(SmallVec::from_buf([buffer.into().into()])),
        }
    }

    /// Binds buffers or slices to an array of uniform or storage blocks.
    pub fn buffers<'a>(
        key: impl Into<BindingKey>,
        buffers: impl IntoIterator<Item = impl Into<BufferSlice<'a>>>,
    ) -> Self {
        let elements = buffers.into_iter().map(|buffer| buffer.into().into());
        Self {
            key: key.into(),
            resource: Resource::Buffers(elements.collect()),
        }
    }

    /// Binds a buffer or a slice as one row of texels, to a `samplerBuffer`, a `textureBuffer` or
    /// an `imageBuffer`. It needs [`Feature::BufferTextures`](crate::Feature::BufferTextures) and
    /// [`BufferUsage::TEXTURE`](crate::BufferUsage::TEXTURE).
    ///
    /// The format has 1, 2 or 4 equal channels, of integers, floats or 8-bit `Unorm`. That of an `imageBuffer` has 4, or
    /// else one of 32 bits.
    pub fn buffer_texture<'a>(
        key: impl Into<BindingKey>,
        buffer: impl Into<BufferSlice<'a>>,
        format: TextureFormat,
    ) -> Self {
        Self {
            key: key.into(),
            resource: Resource::BufferTexture(buffer.into().into(), format),
        }
    }

    /// Binds a texture with its sampler, as a `sampler2D` needs.
    #[doc(alias = "sampledTexture")]
    pub fn sampled_texture(
        key: impl Into<BindingKey>,
        texture: impl Into<TextureView>,
        sampler: &Sampler,
    ) -> Self {
        Self::sampled_textures(key, [(texture, sampler)])
    }

    /// Binds a texture without a sampler, as a `texture2D`, an `image2D` or a `subpassInput` needs.
    ///
    /// ```
    /// use rhi::{Binding, Stage, TextureDesc, TextureFormat, TextureUsage};
    ///
    /// # let rhi = rhi::open()?;
    /// let glsl = "layout(r32ui) writeonly uniform uimage2D image;
    ///     void main() { imageStore(image, ivec2(gl_WorkGroupID), uvec4(gl_WorkGroupID.x * 10)); }";
    /// let pipeline = rhi.new_compute_pipeline(&rhi::bake::glsl(Stage::Compute, glsl)?)?;
    /// let desc = TextureDesc::new_2d(TextureFormat::R32Uint, 3, 1).usage(TextureUsage::STORAGE);
    /// let image = rhi.new_texture(desc)?;
    /// let bindings = rhi.new_shader_resource_bindings([Binding::texture("image", &image)])?;
    ///
    /// let mut frame = rhi.begin_frame()?;
    /// frame.compute_pass().set_pipeline(&pipeline).set_shader_resources(&bindings).dispatch(3, 1, 1)?;
    /// let texels = frame.read_back_texture::<u32>(&image)?;
    /// frame.end()?;
    /// assert_eq!(texels.wait()?, [0, 10, 20]);
    /// # Ok::<(), rhi::Error>(())
    /// ```
    #[doc(alias = "imageLoad", alias = "imageStore", alias = "imageLoadStore")]
    pub fn texture(key: impl Into<BindingKey>, texture: impl Into<TextureView>) -> Self {
        Self::textures(key, [texture])
    }

    /// Binds a sampler without a texture.
    pub fn sampler(key: impl Into<BindingKey>, sampler: &Sampler) -> Self {
        Self::samplers(key, [sampler])
    }

    /// Binds an array of textures with their samplers.
    pub fn sampled_textures<'a>(
        key: impl Into<BindingKey>,
        elements: impl IntoIterator<Item = (impl Into<TextureView>, &'a Sampler)>,
    ) -> Self {
        let elements = elements
            .into_iter()
            .map(|(texture, sampler)| TextureElement {
                view: Some(texture.into()),
                sampler: Some(sampler.clone()),
            });
        Self::of_elements(key.into(), elements.collect())
    }

    /// Binds an array of textures without samplers.
    pub fn textures(
        key: impl Into<BindingKey>,
        textures: impl IntoIterator<Item = impl Into<TextureView>>,
    ) -> Self {
        let elements = textures.into_iter().map(|texture| TextureElement {
            view: Some(texture.into()),
            sampler: None,
        });
        Self::of_elements(key.into(), elements.collect())
    }

    /// Binds an array of samplers without textures.
    pub fn samplers<'a>(
        key: impl Into<BindingKey>,
        samplers: impl IntoIterator<Item = &'a Sampler>,
    ) -> Self {
        let elements = samplers.into_iter().map(|sampler| TextureElement {
            view: None,
            sampler: Some(sampler.clone()),
        });
        Self::of_elements(key.into(), elements.collect())
    }

    /// Binds a bindless table to a runtime-sized array such as `sampler2D textures[]`.
    pub fn table(key: impl Into<BindingKey>, table: &ResourceTable) -> Self {
        Self {
            key: key.into(),
            resource: Resource::Table(table.clone()),
        }
    }

    /// Binds a top-level acceleration structure to an `accelerationStructureEXT`.
    pub fn tlas(key: impl Into<BindingKey>, tlas: &Tlas) -> Self {
        Self {
            key: key.into(),
            resource: Resource::Tlas(tlas.clone()),
        }
    }

    fn of_elements(key: BindingKey, elements: Vec<TextureElement>) -> Self {
        Self {
            key,
            resource: Resource::Textures(elements),
        }
    }

    /// Checks what does not depend on a pipeline: that its resources are this device's, and a slice
    /// is in range.
    pub(super) fn check(&self, device: &Device) -> Result<()> {
        for element in self.resource.buffers() {
            element.slice().check(device)?;
        }
        if let Resource::Textures(elements) = &self.resource {
            for element in elements {
                element.check(device)?;
            }
        }
        Ok(())
    }
}

/// A binding set: an immutable list of the resources for one of a shader's descriptor sets. It
/// works with any pipeline whose bindings it fills, and may hold more than that uses. Clones share
/// it, and it keeps its resources alive.
///
/// ```
/// use rhi::{Binding, BufferUsage, Stage};
///
/// # let rhi = rhi::open()?;
/// let compile = |glsl| rhi.new_compute_pipeline(&rhi::bake::glsl(Stage::Compute, glsl)?);
/// let increment = compile("buffer A { uint a; }; void main() { a += 1; }")?;
/// let square = compile("buffer A { uint a; }; buffer B { uint b; }; void main() { b = a * a; }")?;
/// let a = rhi.new_buffer_with(BufferUsage::STORAGE, &[2u32])?;
/// let b = rhi.new_buffer(BufferUsage::STORAGE, 4)?;
///
/// // One set serves both pipelines.
/// let set = rhi.new_shader_resource_bindings([Binding::buffer("A", &a), Binding::buffer("B", &b)])?;
/// let mut frame = rhi.begin_frame()?;
/// for pipeline in [&increment, &square] {
///     frame.compute_pass().set_pipeline(pipeline).set_shader_resources(&set).dispatch(1, 1, 1)?;
/// }
/// let result = frame.read_back_buffer::<u32>(&b, ..)?;
/// frame.end()?;
/// assert_eq!(result.wait()?, [9]);
/// # Ok::<(), rhi::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "QRhiShaderResourceBindings")]
pub struct ShaderResourceBindings(pub(super) Arc<Inner>);

/// The contents of a set. With its fields in this order, all that recording reads lies next to the
/// reference count.
#[repr(C)]
pub(super) struct Inner {
    /// The first of a chain, with a link for each layout that the set has met. Dropped before what
    /// it refers to.
    pub prepared: OnceLock<Box<Prepared>>,
    pub slot: Slot,
    pub bindings: SmallVec<[Binding; 2]>,
}

impl ShaderResourceBindings {
    pub(crate) fn new(device: &Arc<Device>, bindings: SmallVec<[Binding; 2]>) -> Result<Self> {
        for binding in &bindings {
            binding
                .check(device)
                .map_err(|error| error.about(&binding.key))?;
        }
        Ok(Self(Arc::new(Inner {
            prepared: OnceLock::new(),
            slot: Slot::new(device, HandleKind::Bindings),
            bindings,
        })))
    }

    #[inline]
    pub(crate) fn slot(&self) -> &Slot {
        &self.0.slot
    }

    /// Gives a number that tells it from every other live set.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn bindings(&self) -> &[Binding] {
        &self.0.bindings
    }

    pub(crate) fn identity(&self) -> Identity {
        Arc::downgrade(&self.0) as Identity
    }

    /// Finds the buffer with this key, which it has to hold.
    pub(crate) fn buffer(&self, key: ResourceKey) -> &Buffer {
        for binding in &self.0.bindings {
            for BufferElement { buffer, .. } in binding.resource.buffers() {
                if buffer.key() == key {
                    return buffer;
                }
            }
        }
        unreachable!("the key came from this set")
    }
}

impl fmt::Debug for ShaderResourceBindings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ShaderResourceBindings")
            .field(&self.0.bindings)
            .finish()
    }
}
