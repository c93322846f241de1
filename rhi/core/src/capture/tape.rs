//! The calls of one recorder, with the handles that they name.

use super::format::{self, Call, Id, Number};
use super::{Capture, Name, Ticket};
use crate::device::Identity;
use crate::pipeline::Pipeline;
use crate::resource::{
    AttachmentState, Binding, BindingKey, Blas, Buffer, BufferSlice, RenderTarget, Resource,
    ResourceTable, Sampler, ShaderResourceBindings, Texture, TextureRegion, TextureView, Tlas,
    TlasInstance,
};
use crate::types::Bounds;
use crate::types::{Rect, TargetLayout, VideoPicture};
use rhi_shader::Scalar;
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// A handle of any kind.
#[derive(Clone)]
pub(crate) enum Object {
    Buffer(Buffer),
    Texture(Texture),
    Sampler(Sampler),
    Bindings(ShaderResourceBindings),
    Pipeline(Arc<Pipeline>),
    List(Arc<KeptTape>),
    Table(ResourceTable),
    Blas(Blas),
    Tlas(Tlas),
}

impl Object {
    pub(super) fn identity(&self) -> Identity {
        match self {
            Self::Buffer(buffer) => buffer.identity(),
            Self::Texture(texture) => texture.identity(),
            Self::Sampler(sampler) => sampler.identity(),
            Self::Bindings(set) => set.identity(),
            Self::Pipeline(pipeline) => Arc::downgrade(pipeline) as Identity,
            Self::List(list) => Arc::downgrade(list) as Identity,
            Self::Table(table) => table.identity(),
            Self::Blas(blas) => blas.identity(),
            Self::Tlas(tlas) => tlas.identity(),
        }
    }
}

/// An object that some calls need.
#[derive(Clone)]
pub(crate) struct Mention {
    pub id: Id,
    pub object: Object,
}

pub(crate) struct Tape {
    pub capture: Arc<Capture>,
    pub calls: Vec<Call>,
    /// Each comes after those that it refers to.
    pub mentions: Vec<Mention>,
    mentioned: FxHashSet<Id>,
    pub(super) tickets: Vec<Arc<Ticket>>,
}

/// The tape of a command list, or with a layout that of a draw list.
pub(crate) struct KeptTape {
    pub(super) calls: Vec<Call>,
    mentions: Vec<Mention>,
    pub(super) layout: Option<TargetLayout>,
}

impl Tape {
    pub fn new(capture: &Arc<Capture>) -> Self {
        Self {
            capture: capture.clone(),
            calls: Vec::new(),
            mentions: Vec::new(),
            mentioned: FxHashSet::default(),
            tickets: Vec::new(),
        }
    }

    /// Takes all that it holds so far.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(&self.capture))
    }

    pub fn keep(self, layout: Option<TargetLayout>) -> Arc<KeptTape> {
        Arc::new(KeptTape {
            calls: self.calls,
            mentions: self.mentions,
            layout,
        })
    }

    /// Names an object, which the file will define before these calls.
    pub fn mention(&mut self, object: Object) -> Id {
        let id = self.capture.id_of(&object);
        if !self.mentioned.insert(id) {
            return id;
        }
        match &object {
            Object::Bindings(set) => _ = self.bindings(set.bindings()),
            Object::Blas(blas) => _ = self.geometries(blas),
            Object::List(list) => {
                let is_new = |mention: &&Mention| self.mentioned.insert(mention.id);
                self.mentions
                    .extend(list.mentions.iter().filter(is_new).cloned());
            }
            _ => {}
        }
        self.mentions.push(Mention { id, object });
        id
    }

    /// Makes a ticket for a result of these calls.
    pub fn new_ticket(&mut self) -> Arc<Ticket> {
        self.tickets.push_mut(Ticket::new(&self.capture)).clone()
    }

    pub fn buffer(&mut self, buffer: &Buffer) -> Id {
        self.mention(Object::Buffer(buffer.clone()))
    }

    pub fn texture(&mut self, texture: &Texture) -> Id {
        self.mention(Object::Texture(texture.clone()))
    }

    pub fn slice(&mut self, slice: BufferSlice<'_>) -> format::Slice {
        format::Slice {
            buffer: self.buffer(slice.buffer),
            start: slice.start,
            end: slice.end,
        }
    }

    pub fn region(&mut self, region: &TextureRegion) -> format::Region {
        format::Region {
            texture: self.texture(&region.texture),
            level: region.level,
            layers: region.layers.into(),
            rect: region
                .rect
                .map(|rect| [rect.x, rect.y, rect.width, rect.height]),
            is_stencil: region.stencil,
            row_stride: region.row_stride,
        }
    }

    fn view(&mut self, view: &TextureView) -> format::View {
        format::View {
            texture: self.texture(&view.texture),
            levels: view.levels.map(Into::into),
            layers: view.layers.map(Into::into),
            format: Name(view.format),
            swizzle: view.swizzle.map(Name),
            is_stencil: view.is_stencil,
        }
    }

    pub fn target(&mut self, target: &RenderTarget) -> format::Target {
        format::Target {
            label: target.label.clone(),
            colors: target
                .colors
                .iter()
                .map(|color| self.attachment(color))
                .collect(),
            depth_stencil: target
                .depth_stencil
                .as_ref()
                .map(|depth| self.attachment(depth)),
            shading_rates: target.shading_rates.as_ref().map(|rates| self.view(rates)),
            size: target.size,
            is_layered: target.is_layered,
        }
    }

    fn attachment(&mut self, attachment: &AttachmentState) -> format::Attachment {
        format::Attachment {
            view: self.view(&attachment.view),
            resolve: attachment.resolve.as_ref().map(|view| self.view(view)),
            clear: attachment.clear,
            clear_stencil: attachment.clear_stencil,
            discards: attachment.discard,
            is_read_only: attachment.read_only,
            is_input: attachment.is_input,
        }
    }

    pub fn bindings(&mut self, bindings: &[Binding]) -> Vec<format::Binding> {
        let describe = |binding: &Binding| format::Binding {
            key: (&binding.key).into(),
            resource: self.resource(&binding.resource),
        };
        bindings.iter().map(describe).collect()
    }

    fn resource(&mut self, resource: &Resource) -> format::Resource {
        match resource {
            Resource::Buffers(elements) => format::Resource::Buffers(
                elements
                    .iter()
                    .map(|element| self.slice(element.slice()))
                    .collect(),
            ),
            Resource::BufferTexture(element, format) => format::Resource::BufferTexture {
                slice: self.slice(element.slice()),
                format: Name(*format),
            },
            Resource::Textures(elements) => {
                let mut views = Vec::new();
                let mut samplers = Vec::new();
                for element in elements {
                    views.extend(element.view.as_ref().map(|view| self.view(view)));
                    samplers.extend(
                        element
                            .sampler
                            .clone()
                            .map(|sampler| self.mention(Object::Sampler(sampler))),
                    );
                }
                format::Resource::Textures { views, samplers }
            }
            Resource::Table(table) => {
                format::Resource::Table(self.mention(Object::Table(table.clone())))
            }
            Resource::Tlas(tlas) => {
                format::Resource::Tlas(self.mention(Object::Tlas(tlas.clone())))
            }
        }
    }

    /// A structure that has been compacted has forgotten its own.
    pub(super) fn geometries(&mut self, blas: &Blas) -> Vec<format::Geometry> {
        let mut geometries = Vec::new();
        for geometry in blas.source().iter().flat_map(|source| &source.geometries) {
            geometries.push(format::Geometry {
                data: self.slice(geometry.data.slice()),
                vertex_stride: geometry.vertex_stride,
                indices: geometry.indices.as_ref().map(|indices| format::Indices {
                    format: Name(indices.format),
                    data: self.slice(indices.data.slice()),
                }),
                is_opaque: geometry.is_opaque,
            });
        }
        geometries
    }

    pub fn instance(&mut self, instance: &TlasInstance<'_>) -> format::Instance {
        format::Instance {
            blas: self.mention(Object::Blas(instance.blas.clone())),
            transform: instance.transform,
            custom_index: instance.custom_index,
            mask: instance.mask,
            hit_record: instance.hit_record,
        }
    }
}

impl From<Bounds> for format::Bounds {
    fn from(bounds: Bounds) -> Self {
        let saturate = |bound: u64| u32::try_from(bound).unwrap_or(u32::MAX);
        Self {
            start: saturate(bounds.start),
            end: bounds.end.map(saturate),
        }
    }
}

impl From<Rect> for format::Rect {
    fn from(
        Rect {
            x,
            y,
            width,
            height,
        }: Rect,
    ) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }
}

impl From<&BindingKey> for format::Key {
    fn from(key: &BindingKey) -> Self {
        match key {
            BindingKey::Number(number) => Self::Number(*number),
            BindingKey::Name(name) => Self::Name(name.to_string()),
        }
    }
}

impl From<Scalar> for Number {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool(value) => Self::Bool(value),
            Scalar::Int(value) => Self::Int(value),
            Scalar::Float(value) => Self::Float(value),
            _ => unreachable!("a scalar is nothing else"),
        }
    }
}

impl From<&VideoPicture<'_>> for format::Picture {
    fn from(picture: &VideoPicture<'_>) -> Self {
        let planes = [picture.luma, picture.chroma];
        Self {
            format: Name(picture.format),
            size: picture.size,
            planes: planes.map(|plane| format::Bytes::from(plane.bytes)),
            strides: planes.map(|plane| plane.stride),
            matrix: Name(picture.matrix),
            is_full_range: picture.is_full_range,
        }
    }
}
