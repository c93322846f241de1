use super::Prepared;
use crate::device::{Device, HandleKind, Key, Slot};
use crate::{Buffer, BufferSlice, Result, Rhi, Sampler, TextureView};
use smallvec::SmallVec;
use std::fmt;
use std::ops::Range;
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

/// One resource of a binding set. Its stages and its kind of access come from the shader.
#[derive(Clone, Debug)]
#[doc(alias = "QRhiShaderResourceBinding")]
pub struct Binding {
    pub(crate) key: BindingKey,
    pub(crate) resource: Resource,
}

#[derive(Clone, Debug)]
pub(crate) enum Resource {
    Buffer(Buffer, Range<u64>),
    /// The elements of an array, or just one.
    Textures(Vec<(Option<TextureView>, Option<Sampler>)>),
}

impl Binding {
    /// A buffer or a slice of one, for a uniform or storage block.
    #[doc(
        alias = "uniformBuffer",
        alias = "bufferLoad",
        alias = "bufferStore",
        alias = "bufferLoadStore"
    )]
    pub fn buffer<'a>(key: impl Into<BindingKey>, buffer: impl Into<BufferSlice<'a>>) -> Self {
        let BufferSlice { buffer, start, end } = buffer.into();
        Self {
            key: key.into(),
            resource: Resource::Buffer(buffer.clone(), start..end),
        }
    }

    /// A texture with its sampler, as for a `sampler2D`.
    #[doc(alias = "sampledTexture")]
    pub fn sampled_texture(
        key: impl Into<BindingKey>,
        texture: impl Into<TextureView>,
        sampler: &Sampler,
    ) -> Self {
        Self::sampled_textures(key, [(texture, sampler)])
    }

    /// A texture alone, as for a `texture2D` or an `image2D`.
    #[doc(alias = "imageLoad", alias = "imageStore", alias = "imageLoadStore")]
    pub fn texture(key: impl Into<BindingKey>, texture: impl Into<TextureView>) -> Self {
        Self::textures(key, [texture])
    }

    /// A sampler alone.
    pub fn sampler(key: impl Into<BindingKey>, sampler: &Sampler) -> Self {
        Self::samplers(key, [sampler])
    }

    /// An array of textures with their samplers.
    pub fn sampled_textures<'a>(
        key: impl Into<BindingKey>,
        elements: impl IntoIterator<Item = (impl Into<TextureView>, &'a Sampler)>,
    ) -> Self {
        let elements = elements
            .into_iter()
            .map(|(texture, sampler)| (Some(texture.into()), Some(sampler.clone())));
        Self {
            key: key.into(),
            resource: Resource::Textures(elements.collect()),
        }
    }

    /// An array of textures alone.
    pub fn textures(
        key: impl Into<BindingKey>,
        textures: impl IntoIterator<Item = impl Into<TextureView>>,
    ) -> Self {
        let elements = textures
            .into_iter()
            .map(|texture| (Some(texture.into()), None));
        Self {
            key: key.into(),
            resource: Resource::Textures(elements.collect()),
        }
    }

    /// An array of samplers alone.
    pub fn samplers<'a>(
        key: impl Into<BindingKey>,
        samplers: impl IntoIterator<Item = &'a Sampler>,
    ) -> Self {
        let elements = samplers
            .into_iter()
            .map(|sampler| (None, Some(sampler.clone())));
        Self {
            key: key.into(),
            resource: Resource::Textures(elements.collect()),
        }
    }

    fn check(&self, device: &Device) -> Result<()> {
        match &self.resource {
            Resource::Buffer(buffer, range) => {
                device.check_owns(buffer.device(), buffer.name())?;
                BufferSlice {
                    buffer,
                    start: range.start,
                    end: range.end,
                }
                .checked()
                .map(drop)
            }
            Resource::Textures(elements) => elements.iter().try_for_each(|(view, sampler)| {
                view.iter().try_for_each(|view| {
                    device.check_owns(view.texture.device(), view.texture.name())
                })?;
                sampler.iter().try_for_each(|sampler| {
                    device.check_owns(&sampler.0.slot.device, sampler.name())
                })
            }),
        }
    }
}

/// An immutable list of resources for one of a shader's sets. It works with any pipeline whose bindings it fills,
/// and may hold more than that uses. Clones share it, and it keeps its resources alive.
#[derive(Clone)]
#[doc(alias = "QRhiShaderResourceBindings")]
pub struct ShaderResourceBindings(pub(crate) Arc<Inner>);

/// In this order, all that recording reads lies next to the count of references.
#[repr(C)]
pub(crate) struct Inner {
    /// The first of a chain, with a link for each layout that the set has met. Dropped before what it refers to.
    pub prepared: OnceLock<Box<Prepared>>,
    pub slot: Slot,
    pub bindings: SmallVec<[Binding; 2]>,
}

impl Rhi {
    /// Makes a binding set. It is checked against a pipeline's layout at its first use with that layout.
    pub fn new_shader_resource_bindings(
        &self,
        bindings: impl IntoIterator<Item = Binding>,
    ) -> Result<ShaderResourceBindings> {
        self.device().check_open()?;
        ShaderResourceBindings::new(self.device(), bindings.into_iter().collect())
    }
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

    /// One of the buffers that it holds.
    pub(crate) fn buffer(&self, key: Key) -> &Buffer {
        let found = self
            .0
            .bindings
            .iter()
            .find_map(|binding| match &binding.resource {
                Resource::Buffer(buffer, _) if buffer.0.slot.index == key.index => Some(buffer),
                _ => None,
            });
        found.expect("the key came from this set")
    }
}

impl fmt::Debug for ShaderResourceBindings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ShaderResourceBindings")
            .field(&self.0.bindings)
            .finish()
    }
}
