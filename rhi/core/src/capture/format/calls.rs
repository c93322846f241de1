//! The calls of recorders and passes, and their arguments.

use super::{Bytes, Id, Number};
use crate::capture::Name;
use crate::types::{ColorMatrix, Filter, IndexFormat, Swizzle, TextureFormat, VideoFormat};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Call {
    PushGroup(String),
    PopGroup,
    /// Its calls follow, up to the next call that is no [`Call::Set`] or [`Call::Run`].
    BeginPass(Box<Pass>),
    Set(Setting),
    Run(Command),
    Transfer(Box<Transfer>),
    RunList(Id),
    ReadBack(Box<Readback>),
    /// A window shows this texture.
    Present(Id),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Pass {
    Compute { label: String },
    RayTracing { label: String },
    Render(Box<Target>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Setting {
    Pipeline(Id),
    Bindings {
        set: u32,
        bindings: Id,
        offsets: Vec<u32>,
    },
    PushConstants(Bytes),
    Uniform {
        name: String,
        numbers: Vec<Number>,
    },
    UniformBlock {
        name: String,
        bytes: Bytes,
    },
    VertexBuffer {
        slot: u32,
        slice: Slice,
    },
    VertexData {
        slot: u32,
        bytes: Bytes,
    },
    IndexBuffer {
        format: Name<IndexFormat>,
        slice: Slice,
    },
    IndexData {
        format: Name<IndexFormat>,
        bytes: Bytes,
    },
    Viewport {
        index: u32,
        rect: Rect,
        depths: [f32; 2],
    },
    Scissor {
        index: u32,
        rect: Rect,
    },
    BlendConstant([f32; 4]),
    StencilReference(u8),
    PushGroup(String),
    PopGroup,
    BeginQuery {
        ticket: Id,
        counts: bool,
    },
    EndQuery,
    /// A draw or dispatch failed here. That may have used up the mistake of a setter.
    Failure,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    Dispatch([u32; 3]),
    DispatchIndirect(Slice),
    TraceRays([u32; 3]),
    Draw {
        vertices: [u32; 2],
        instances: [u32; 2],
    },
    DrawIndexed {
        indices: [u32; 2],
        base_vertex: i32,
        instances: [u32; 2],
    },
    DrawIndirect(Indirect),
    DrawIndexedIndirect(Indirect),
    DrawMeshTasks([u32; 3]),
    DrawMeshTasksIndirect(Indirect),
    DrawList(Id),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Transfer {
    UploadBuffer {
        buffer: Id,
        offset: u64,
        bytes: Bytes,
    },
    CopyBuffer {
        from: Slice,
        to: Slice,
    },
    FillBuffer {
        slice: Slice,
        value: u32,
    },
    UploadTexture {
        region: Region,
        bytes: Bytes,
    },
    UploadVideo {
        region: Region,
        picture: Picture,
    },
    CopyBufferToTexture {
        from: Slice,
        to: Region,
    },
    CopyTextureToBuffer {
        from: Region,
        to: Slice,
    },
    CopyTexture {
        from: Region,
        to: Region,
    },
    Blit {
        from: Region,
        to: Region,
        filter: Name<Filter>,
        flips: [bool; 2],
    },
    ClearTexture {
        region: Region,
        value: [f64; 4],
    },
    GenerateMips(Id),
    UpdateTable {
        table: Id,
        bindings: Vec<super::Binding>,
    },
    ClearTable {
        table: Id,
        slots: [u32; 2],
    },
    BuildBlas(Id),
    UpdateBlas(Id),
    BuildTlas {
        tlas: Id,
        instances: Vec<Instance>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Readback {
    pub ticket: Id,
    pub source: ReadbackSource,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ReadbackSource {
    /// `element` is the name of the Rust type that the program read.
    Buffer {
        slice: Slice,
        element: String,
    },
    Texture(Region),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Slice {
    pub buffer: Id,
    pub start: u64,
    pub end: u64,
}

/// Levels or layers. With no end, they reach to the last.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bounds {
    pub start: u32,
    pub end: Option<u32>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Region {
    pub texture: Id,
    pub level: u32,
    pub layers: Bounds,
    /// X, Y, width and height.
    pub rect: Option<[u32; 4]>,
    pub is_stencil: bool,
    pub row_stride: Option<u32>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct View {
    pub texture: Id,
    pub levels: Option<Bounds>,
    pub layers: Option<Bounds>,
    pub format: Name<TextureFormat>,
    pub swizzle: [Name<Swizzle>; 4],
    pub is_stencil: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    pub label: String,
    pub colors: Vec<Attachment>,
    pub depth_stencil: Option<Attachment>,
    pub shading_rates: Option<View>,
    pub size: Option<[u32; 2]>,
    pub is_layered: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub view: View,
    pub resolve: Option<View>,
    /// A colour, or a depth and three zeros.
    pub clear: Option<[f64; 4]>,
    pub clear_stencil: Option<u8>,
    pub discards: bool,
    pub is_read_only: bool,
    pub is_input: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Indirect {
    pub arguments: Slice,
    pub count: u32,
    pub stride: Option<u32>,
    pub counter: Option<Slice>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Picture {
    pub format: Name<VideoFormat>,
    pub size: [u32; 2],
    /// Luma, and then chroma.
    pub planes: [Bytes; 2],
    pub strides: [u32; 2],
    pub matrix: Name<ColorMatrix>,
    pub is_full_range: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instance {
    pub blas: Id,
    pub transform: [[f32; 4]; 3],
    pub custom_index: u32,
    pub mask: u8,
    pub hit_record: u32,
}
