//! Turns what was submitted into the memory that each piece of work touches.
//!
//! The uses are worked out afresh from the commands, so that a test can check the core's barriers against them.

use crate::driver::Null;
use crate::event::{Event, LayoutChange, Place, Texels, Use, Work, WorkKind};
use crate::referents::{Referents, run_transfer};
use crate::resource::{Binding, View};
use rhi_core::backend::{
    Access, Attachment, BOX_SIZE, Barrier, BindingType, Bound, Build, Command, GeometrySpec,
    Indirect, LayoutEntry, NativeInstance, Objects, POSITION_SIZE, Pass, Payload, Primitives,
    SetId, ShaderAccess, ShaderUse, Sharing, Span, Step, StructureId, StructureInput, Submission,
    TableKind, TextureBox, Transfer, ViewId, WorkStage,
};

const DISPATCH_ARGUMENT_BYTES: u64 = size_of::<[u32; 3]>() as u64;
const DRAW_COUNTER_BYTES: u64 = size_of::<u32>() as u64;

pub(crate) fn translate(
    submission: &Submission<'_>,
    objects: &Objects<Null>,
    referents: &mut Referents,
) -> Vec<Event> {
    let mut translator = Translator {
        objects,
        referents,
        events: Vec::new(),
        groups: Vec::new(),
        uses: Vec::new(),
    };
    for step in submission.steps {
        translator.step(step);
    }
    if let Some(serial) = submission.serial {
        translator.events.push(Event::Submitted { serial });
    }
    translator.events
}

struct Translator<'a> {
    objects: &'a Objects<Null>,
    referents: &'a mut Referents,
    events: Vec<Event>,
    /// The labels of the open debug groups, outermost first.
    groups: Vec<&'a str>,
    /// The uses of the current piece of work.
    uses: Vec<Use>,
}

impl<'a> Translator<'a> {
    fn step(&mut self, step: &Step<'a>) {
        match *step {
            Step::Barrier(ref barrier) => self.barrier(barrier),
            Step::Transfers(transfers) => {
                for &transfer in transfers {
                    self.transfer(transfer);
                }
            }
            Step::Compute {
                dispatches,
                payload,
            } => {
                for commands in dispatches.iter() {
                    self.dispatch(commands, payload);
                }
            }
            Step::Render {
                pass,
                commands,
                payload,
                ..
            } => self.render_pass(pass, commands, payload),
            Step::Build(build) => self.build(build),
            Step::PushGroup(label) => self.groups.push(label),
            Step::PopGroup => {
                self.groups.pop();
            }
            Step::Timestamp { .. } | Step::List(_) | Step::Native(_) => {}
        }
    }

    fn barrier(&mut self, barrier: &Barrier) {
        let mut transitions = Vec::new();
        for transition in &barrier.transitions {
            let texture = &self.objects[transition.texture];
            for layer in transition.layer..transition.layer + transition.layers {
                transitions.push(LayoutChange {
                    subresource: texture.subresource(transition.level, layer),
                    from: transition.from,
                    to: transition.to,
                });
            }
        }
        self.events.push(Event::Barrier {
            before: barrier.before,
            after: barrier.after,
            transitions,
        });
    }

    fn transfer(&mut self, transfer: Transfer) {
        match transfer {
            Transfer::Copy { from, to, size } => {
                self.use_bytes(from, size, Access::COPY_READ);
                self.use_bytes(to, size, Access::COPY_WRITE);
            }
            Transfer::Fill { to, size, .. } => self.use_bytes(to, size, Access::COPY_WRITE),
            Transfer::MoveBytes { buffer, size, .. } => {
                // A shader does this, with one binding for the header, the source and the destination.
                self.use_bytes(Span { buffer, offset: 0 }, size, Access::COMPUTE_WRITE);
            }
            Transfer::Write { from, stride, to } => {
                self.use_rows(from, stride, to, Access::COPY_READ);
                self.use_box(to, Access::COPY_WRITE);
            }
            Transfer::Read { from, to, stride } => {
                self.use_box(from, Access::COPY_READ);
                self.use_rows(to, stride, from, Access::COPY_WRITE);
            }
            Transfer::CopyTexture { from, to } => {
                self.use_box(from, Access::COPY_READ);
                self.use_box(to, Access::COPY_WRITE);
            }
            Transfer::Downsample { texture, level } => {
                let texture = self.objects[texture];
                self.use_texels(texture.whole_level(level - 1), Access::COPY_READ);
                self.use_texels(texture.whole_level(level), Access::COPY_WRITE);
            }
        }
        run_transfer(transfer, self.objects);
        self.end_work(WorkKind::Transfer(transfer));
    }

    fn build(&mut self, build: &Build) {
        match *build {
            Build::FromInput {
                structure,
                ref input,
                scratch,
                scratch_size,
                ..
            } => {
                match *input {
                    StructureInput::Geometries { ref geometries, .. } => {
                        for geometry in geometries.iter() {
                            self.use_geometry(geometry);
                        }
                    }
                    StructureInput::Instances { start, count } => {
                        let start = start.expect("the instances of a build have a place");
                        let instances: Vec<NativeInstance> =
                            self.objects[start.buffer].read(start.offset, count as usize);
                        self.use_bytes(
                            start,
                            size_of_val(&instances[..]) as u64,
                            Access::BUILD_READ,
                        );
                        self.referents.set_instances(structure, &instances);
                        self.use_structures_below(structure, Access::BUILD_READ);
                    }
                }
                self.use_bytes(scratch, scratch_size, Access::BUILD_WRITE);
                self.use_structure(structure, Access::BUILD_WRITE);
            }
            Build::Measure { structure, .. } => self.use_structure(structure, Access::BUILD_READ),
            Build::Compact { from, to } => {
                self.use_structure(from, Access::BUILD_READ);
                self.use_structure(to, Access::BUILD_WRITE);
            }
        }
        self.end_work(WorkKind::Build);
    }

    fn use_geometry(&mut self, geometry: &GeometrySpec) {
        let count = u64::from(geometry.count);
        match geometry.primitives {
            Primitives::Boxes(start) => self.use_bytes(start, count * BOX_SIZE, Access::BUILD_READ),
            Primitives::Triangles {
                vertices,
                stride,
                vertex_count,
                indices,
            } => {
                self.use_strided(
                    vertices,
                    POSITION_SIZE as u32,
                    stride,
                    vertex_count.into(),
                    Access::BUILD_READ,
                );
                if let Some((format, start)) = indices {
                    self.use_bytes(
                        start,
                        3 * count * u64::from(format.size()),
                        Access::BUILD_READ,
                    );
                }
            }
        }
    }

    fn use_structure(&mut self, structure: StructureId, access: Access) {
        self.add_use(Place::Buffer(self.objects[structure].clone()), access);
    }

    fn use_structures_below(&mut self, structure: StructureId, access: Access) {
        for bytes in self.referents.below(structure) {
            self.add_use(Place::Buffer(bytes), access);
        }
    }

    fn use_members(&mut self, start: Span, size: u64, stage: WorkStage) {
        let first_use = self.uses.len();
        let access = |kind| Access::from(ShaderAccess { stage, kind });
        for member in self.referents.members(start, size, self.objects) {
            match member {
                Bound::Buffer { start, size } => {
                    self.use_bytes(start, size, access(ShaderUse::StorageRead))
                }
                Bound::Texture {
                    view: Some(view), ..
                } => self.use_view(view, access(ShaderUse::Sampled)),
                _ => unreachable!("a table holds textures or buffers"),
            }
        }
        for used in &mut self.uses[first_use..] {
            used.is_through_table = true;
        }
    }

    fn dispatch(&mut self, commands: &[Command], payload: &Payload) {
        let mut is_aliased = false;
        let is_trace = matches!(commands.last(), Some(Command::TraceRays(_)));
        let stage = if is_trace {
            WorkStage::RayTracing
        } else {
            WorkStage::Compute
        };
        for &command in commands {
            if let Command::SetPipeline(pipeline) = command {
                is_aliased = self.objects[pipeline].is_aliased;
            }
            self.command(command, payload, stage);
        }
        self.end_work(WorkKind::Dispatch { is_aliased });
    }

    fn render_pass(&mut self, pass: &Pass, commands: &[Command], payload: &Payload) {
        for color in &pass.colors {
            self.use_attachment(color, Access::COLOR);
        }
        if let Some(depth) = &pass.depth_stencil {
            let access = if depth.read_only {
                Access::DEPTH_READ
            } else {
                Access::DEPTH
            };
            self.use_attachment(depth, access);
        }
        if let Some(rates) = pass.shading_rates {
            self.use_view(rates, Access::SHADING_RATE);
        }
        for &command in commands {
            self.command(command, payload, WorkStage::Graphics);
        }
        self.end_work(WorkKind::Pass);
    }

    fn command(&mut self, command: Command, payload: &Payload, stage: WorkStage) {
        match command {
            Command::SetBindings { set, offsets, .. } => {
                self.use_set(set, &payload.words[offsets.range()], stage);
            }
            Command::SetVertexBuffer { size, start, .. } => {
                self.use_bytes(start, self.input_size(start, size), Access::VERTEX);
            }
            Command::SetIndexBuffer { size, start, .. } => {
                self.use_bytes(start, self.input_size(start, size), Access::INDEX);
            }
            Command::DispatchIndirect(arguments) => {
                self.use_bytes(arguments, DISPATCH_ARGUMENT_BYTES, Access::INDIRECT);
            }
            Command::DeclareBuffers(run) => {
                for declared in &payload.declared[run.range()] {
                    let kind = if declared.is_written {
                        ShaderUse::StorageWrite
                    } else {
                        ShaderUse::StorageRead
                    };
                    self.use_bytes(
                        declared.start,
                        declared.size,
                        ShaderAccess { stage, kind }.into(),
                    );
                }
            }
            Command::DrawIndirect(index) => self.use_arguments(&payload.indirect[index as usize]),
            _ => {}
        }
    }

    fn end_work(&mut self, kind: WorkKind) {
        let label = self.groups.last().copied().unwrap_or_default();
        self.events.push(Event::Work(Work {
            label: label.into(),
            kind,
            uses: std::mem::take(&mut self.uses),
        }));
    }

    /// The bytes that a vertex or index buffer is bound with. The largest size stands for any larger one.
    fn input_size(&self, start: Span, size: u32) -> u64 {
        if size == u32::MAX {
            self.objects[start.buffer].size - start.offset
        } else {
            size.into()
        }
    }

    fn use_set(&mut self, set: SetId, dynamic_offsets: &[u32], stage: WorkStage) {
        let mut dynamic_offsets = dynamic_offsets.iter();
        for Binding { entry, bound } in &self.objects[set] {
            let kind = shader_use(entry);
            let access = Access::from(ShaderAccess { stage, kind });
            let first_use = self.uses.len();
            match *bound {
                Bound::Buffer { mut start, size }
                | Bound::BufferTexture {
                    mut start, size, ..
                } => {
                    if entry.dynamic {
                        let offset = dynamic_offsets.next().expect("each has an offset");
                        start = start.skip((*offset).into());
                    }
                    self.use_bytes(start, size, access);
                    if let BindingType::Table(kind) = entry.ty {
                        // The sizes of buffers follow their indices.
                        let halves = if kind == TableKind::Buffers { 2 } else { 1 };
                        self.use_members(start, size / halves, stage);
                    }
                }
                Bound::Structure(structure) => {
                    self.use_structure(structure, access);
                    self.use_structures_below(structure, access);
                }
                Bound::Texture {
                    view: Some(view), ..
                } => self.use_view(view, access),
                Bound::Texture { view: None, .. } => {}
            }
            for used in &mut self.uses[first_use..] {
                used.sharing = entry.sharing;
            }
        }
    }

    fn use_arguments(&mut self, draws: &Indirect) {
        let size = draws.kind.packed_stride();
        let count = draws.count.into();
        self.use_strided(draws.arguments, size, draws.stride, count, Access::INDIRECT);
        if let Some(counter) = draws.counter {
            self.use_bytes(counter, DRAW_COUNTER_BYTES, Access::INDIRECT);
        }
    }

    /// Uses the bytes in which the rows of a box lie.
    fn use_rows(&mut self, start: Span, stride: u32, texels: TextureBox, access: Access) {
        self.use_strided(start, texels.row_bytes(), stride, texels.rows(), access);
    }

    /// Uses `count` pieces of `size` bytes, and not the gaps between them.
    fn use_strided(&mut self, start: Span, size: u32, stride: u32, count: u64, access: Access) {
        if size == stride {
            self.use_bytes(start, count * u64::from(size), access);
            return;
        }
        for piece in 0..count {
            self.use_bytes(start.skip(piece * u64::from(stride)), size.into(), access);
        }
    }

    fn use_bytes(&mut self, start: Span, size: u64, access: Access) {
        if size > 0 {
            let bytes = self.objects[start.buffer].bytes(start.offset, size);
            self.add_use(Place::Buffer(bytes), access);
        }
    }

    fn use_attachment(&mut self, attachment: &Attachment, access: Access) {
        self.use_view(attachment.view, access);
        if let Some(resolve) = attachment.resolve {
            self.use_view(resolve, access);
        }
    }

    fn use_view(&mut self, view: ViewId, access: Access) {
        let View { texture, spec } = &self.objects[view];
        for level in spec.levels.clone() {
            self.use_texels(texture.whole_layers(level, spec.layers.clone()), access);
        }
    }

    fn use_box(&mut self, texels: TextureBox, access: Access) {
        let texture = self.objects[texels.texture];
        let parts = texture.divide_box(texels.level, texels.origin, texels.size);
        self.use_texels(parts, access);
    }

    fn use_texels(&mut self, parts: Vec<Texels>, access: Access) {
        for texels in parts {
            self.add_use(Place::Texture(texels), access);
        }
    }

    fn add_use(&mut self, place: Place, access: Access) {
        self.uses.push(Use {
            place,
            access,
            sharing: Sharing::None,
            is_through_table: false,
        });
    }
}

fn shader_use(entry: &LayoutEntry) -> ShaderUse {
    match entry.ty {
        BindingType::UniformBuffer => ShaderUse::Uniform,
        BindingType::Table(_) => ShaderUse::StorageRead,
        BindingType::Structure => ShaderUse::Structure,
        BindingType::SampledTexture(_)
        | BindingType::Texture(_)
        | BindingType::Sampler
        | BindingType::BufferTexture(_) => ShaderUse::Sampled,
        BindingType::StorageBuffer
        | BindingType::StorageTexture(_)
        | BindingType::StorageBufferTexture(_) => {
            if entry.written {
                ShaderUse::StorageWrite
            } else {
                ShaderUse::StorageRead
            }
        }
    }
}
