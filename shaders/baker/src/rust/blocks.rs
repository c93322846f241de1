//! Writes a `Pod` structure for each block, and for each structure in one.

use super::names::{Names, quoted};
use super::sets::set_name;
use super::{ITEM, members_of};
use rhi_shader::{DataType, Member, Numeric, ScalarType};
use std::collections::{HashMap, HashSet};

/// More than any device has.
const MAX_SETS: u32 = 32;

#[derive(Clone)]
struct RustType {
    text: String,
    size: u64,
    alignment: u64,
}

impl RustType {
    fn scalar(ty: ScalarType) -> Self {
        let text = match ty {
            ScalarType::Int(bits) => format!("i{bits}"),
            ScalarType::Float(bits @ (32 | 64)) => format!("f{bits}"),
            // Truth values and half floats are given by their bits.
            other => format!("u{}", 8 * other.size()),
        };
        let size = ty.size().into();
        Self {
            text,
            size,
            alignment: size,
        }
    }

    fn bytes(count: u64) -> Self {
        Self::scalar(ScalarType::Uint(8)).times(count)
    }

    fn times(self, count: u64) -> Self {
        Self {
            text: format!("[{}; {count}]", self.text),
            size: self.size.saturating_mul(count),
            alignment: self.alignment,
        }
    }

    fn numeric(numeric: Numeric) -> Self {
        let scalar = Self::scalar(numeric.scalar);
        if numeric.columns > 1 {
            let vectors = if numeric.row_major {
                numeric.rows
            } else {
                numeric.columns
            };
            let length = u64::from(numeric.matrix_stride) / scalar.size;
            scalar.times(length).times(vectors.into())
        } else if numeric.rows > 1 {
            scalar.times(numeric.rows.into())
        } else {
            scalar
        }
    }
}

/// How large a structure may be, and how large it has to be.
#[derive(Clone, Copy)]
struct Extent {
    least: u64,
    most: u64,
}

impl Extent {
    fn at_most(most: u64) -> Self {
        Self { least: 0, most }
    }

    fn exactly(size: u64) -> Self {
        Self {
            least: size,
            most: size,
        }
    }
}

/// The fields of a structure, as far as they have been placed.
#[derive(Default)]
struct Fields {
    declarations: String,
    offsets: Vec<Offset>,
    end: u64,
    alignment: u64,
}

struct Offset {
    field: String,
    bytes: u64,
}

impl Fields {
    fn pad_to(&mut self, offset: u64) {
        if offset > self.end {
            let (start, count) = (self.end, offset - self.end);
            self.declarations +=
                &format!("    /// Padding.\n    pub _pad_{start}: [u8; {count}],\n");
            self.end = offset;
        }
    }

    fn add(&mut self, field: String, member: &Member, ty: &RustType) {
        self.pad_to(member.offset.into());
        let (original, text) = (quoted(&member.name), &ty.text);
        self.declarations += &format!(
            "    /// {original}, at byte {}.\n    pub {field}: {text},\n",
            self.end
        );
        self.offsets.push(Offset {
            field,
            bytes: self.end,
        });
        self.end = self.end.saturating_add(ty.size);
        self.alignment = self.alignment.max(ty.alignment);
    }
}

/// The types of one module.
pub(super) struct Structures {
    pub text: String,
    names: Names,
    /// By the declarations of their fields. Equal structures are one type, so that data can move between blocks.
    known: HashMap<String, RustType>,
    /// The names that the text defines.
    written: HashSet<String>,
    blocks: Vec<(String, DataType)>,
}

impl Structures {
    pub fn new() -> Self {
        let mut names = Names::default();
        names.reserve("PushConstants");
        names.reserve("Constants");
        for set in 0..MAX_SETS {
            names.reserve(&set_name(set));
        }
        Self {
            text: String::new(),
            names,
            known: HashMap::new(),
            written: HashSet::new(),
            blocks: Vec::new(),
        }
    }

    /// `size` is more than the members take if another stage sees their bytes as part of something longer.
    pub fn add_push_constants(&mut self, members: &[Member], size: u64) {
        let covers_all = members
            .iter()
            .any(|member| u64::from(member.offset) + member.ty.size() >= size);
        let extent = Extent {
            least: if covers_all { 0 } else { size },
            most: u64::MAX,
        };
        self.structure("PushConstants", members, extent);
    }

    /// An array of open length is left out of its block, and gets a type for its elements.
    pub fn add_block(&mut self, name: &str, ty: &DataType) {
        let block = (name.to_string(), ty.clone());
        if self.blocks.contains(&block) {
            return;
        }
        self.blocks.push(block);
        let name = self.names.type_name(name);
        let mut members = members_of(ty);
        let mut extent = Extent::at_most(u64::MAX);
        if let Some(last) = members.last()
            && let DataType::Array {
                element,
                len: None,
                stride,
                ..
            } = &last.ty
        {
            let element_name = self.names.type_name(&format!("{name} element"));
            let element = self.element(&element_name, element, (*stride).into());
            self.alias(&element_name, &element);
            extent = Extent::exactly(last.offset.into());
            members.pop();
        }
        if !members.is_empty() {
            self.structure(&name, &members, extent);
        }
    }

    /// Gives the type of a member that has `room` bytes before whatever follows it.
    fn member(&mut self, owner: &str, field: &str, ty: &DataType, room: u64) -> RustType {
        let mut new_name = || self.names.type_name(&format!("{owner} {field}"));
        match ty {
            DataType::Numeric(numeric) => RustType::numeric(*numeric),
            DataType::Array {
                element,
                len,
                stride,
                ..
            } => {
                let name = new_name();
                self.element(&name, element, (*stride).into())
                    .times(len.unwrap_or(0).into())
            }
            DataType::Struct { members, .. } => {
                let name = new_name();
                self.structure(&name, members, Extent::at_most(room))
            }
            other => RustType::bytes(other.size()),
        }
    }

    /// Gives a type whose size is `stride`. A scalar or a vector is widened to that.
    fn element(&mut self, name: &str, ty: &DataType, stride: u64) -> RustType {
        let natural = match ty {
            DataType::Numeric(numeric) => {
                let natural = RustType::numeric(*numeric);
                if numeric.columns == 1 && natural.size < stride {
                    RustType::scalar(numeric.scalar).times(stride / natural.alignment)
                } else {
                    natural
                }
            }
            DataType::Array {
                element,
                len: Some(len),
                stride: inner,
                ..
            } if u64::from(*len) * u64::from(*inner) == stride => self
                .element(name, element, (*inner).into())
                .times((*len).into()),
            _ => return self.structure(name, &members_of(ty), Extent::exactly(stride)),
        };
        if natural.size == stride {
            natural
        } else {
            self.structure(name, &members_of(ty), Extent::exactly(stride))
        }
    }

    fn structure(&mut self, name: &str, members: &[Member], extent: Extent) -> RustType {
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|member| member.offset);
        let mut names = Names::default();
        let mut fields = Fields::default();
        for (position, member) in members.iter().enumerate() {
            let offset = u64::from(member.offset);
            let limit = members
                .get(position + 1)
                .map_or(extent.most, |next| next.offset.into());
            let room = limit.saturating_sub(offset);
            let field = names.field(&member.name, "member");
            let mut ty = self.member(name, &field, &member.ty, room);
            let is_aligned =
                offset.is_multiple_of(ty.alignment) && extent.least.is_multiple_of(ty.alignment);
            // HLSL packs a member into the padding at the end of the one before, which no Rust type can show.
            if ty.size > room || !is_aligned {
                ty = RustType::bytes(member.ty.size().min(room));
            }
            fields.add(field, member, &ty);
        }
        let alignment = fields.alignment.max(1);
        fields.pad_to(fields.end.max(extent.least).next_multiple_of(alignment));

        if let Some(equal) = self.known.get(&fields.declarations).cloned() {
            self.alias(name, &equal);
            return equal;
        }
        self.declare(name, &fields);
        let ty = RustType {
            text: name.into(),
            size: fields.end,
            alignment,
        };
        self.known.insert(fields.declarations, ty.clone());
        ty
    }

    /// Gives a type another name, unless that is its own or has been given already.
    fn alias(&mut self, name: &str, ty: &RustType) {
        if self.written.insert(name.into()) {
            let text = &ty.text;
            self.text +=
                &format!("\n/// Has the shader's layout.\n{ITEM}\npub type {name} = {text};\n");
        }
    }

    fn declare(&mut self, name: &str, fields: &Fields) {
        self.written.insert(name.into());
        let Fields {
            declarations, end, ..
        } = fields;
        let mut assertions = String::new();
        for Offset { field, bytes } in &fields.offsets {
            assertions +=
                &format!("    assert!(::core::mem::offset_of!({name}, {field}) == {bytes});\n");
        }
        self.text += &format!(
            "
/// Has the shader's layout. Its default is all zeros.
{ITEM}
#[derive(Clone, Copy, Debug, ::rhi::bytemuck::Pod, ::rhi::bytemuck::Zeroable)]
#[bytemuck(crate = \"::rhi::bytemuck\")]
#[repr(C)]
pub struct {name} {{
{declarations}}}

impl ::core::default::Default for {name} {{
    fn default() -> Self {{
        ::rhi::bytemuck::Zeroable::zeroed()
    }}
}}

const _: () = {{
    assert!(::core::mem::size_of::<{name}>() == {end});
{assertions}}};
"
        );
    }
}
