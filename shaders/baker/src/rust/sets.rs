//! Writes a structure for each binding set.

use super::ITEM;
use super::names::{Names, quoted};
use rhi_shader::{Reflection, Resource, ResourceKind, Result, TextureKind, bail, ensure};
use std::collections::BTreeMap;

const BUFFER: &str = "::rhi::BufferSlice<'a>";
const TEXTURE: &str = "::rhi::TextureView";
const SAMPLER: &str = "&'a ::rhi::Sampler";

/// How a resource is given, and how that becomes a `Binding`.
#[derive(PartialEq)]
struct Form {
    ty: String,
    constructor: &'static str,
    /// Whether it is a pair, whose halves are two arguments.
    is_pair: bool,
}

impl Form {
    fn of(resource: &Resource) -> Result<Self> {
        use ResourceKind::{
            AccelerationStructure, SampledTexture, Sampler, StorageTexture, Texture,
        };
        let one = |ty: &str, constructor| Self {
            ty: ty.into(),
            constructor,
            is_pair: ty.starts_with('('),
        };
        let one_or_many = |ty: &str, of_one, of_many| match resource.count {
            1 => one(ty, of_one),
            count => one(&format!("[{ty}; {count}]"), of_many),
        };
        let single = match &resource.kind {
            _ if resource.count == 0 => return Ok(one("&'a ::rhi::ResourceTable", "table")),
            SampledTexture(ty) | Texture(ty) | StorageTexture(ty)
                if ty.kind == TextureKind::Buffer =>
            {
                one(
                    &format!("({BUFFER}, ::rhi::TextureFormat)"),
                    "buffer_texture",
                )
            }
            AccelerationStructure => one("&'a ::rhi::Tlas", "tlas"),
            SampledTexture(_) => {
                let pair = format!("({TEXTURE}, {SAMPLER})");
                return Ok(one_or_many(&pair, "sampled_texture", "sampled_textures"));
            }
            Texture(_) | StorageTexture(_) => {
                return Ok(one_or_many(TEXTURE, "texture", "textures"));
            }
            Sampler => return Ok(one_or_many(SAMPLER, "sampler", "samplers")),
            _ => return Ok(one_or_many(BUFFER, "buffer", "buffers")),
        };
        if resource.count > 1 {
            bail!(
                Unsupported,
                "`{}` is an array that no binding can fill; declare each element by itself",
                resource.name
            );
        }
        Ok(single)
    }
}

pub(super) fn set_name(set: u32) -> String {
    format!("Set{set}")
}

pub(super) fn write(pipeline: &[&Reflection]) -> Result<String> {
    let mut sets: BTreeMap<u32, BTreeMap<u32, Resource>> = BTreeMap::new();
    let resources = pipeline.iter().flat_map(|entry| &entry.resources);
    for resource in resources.filter(|resource| resource.used) {
        let set = sets.entry(resource.set).or_default();
        let first = set.entry(resource.binding).or_insert(resource.clone());
        if let Some(pair) = paired(first, resource).or(paired(resource, first)) {
            *first = pair;
            continue;
        }
        ensure!(
            Form::of(first)? == Form::of(resource)?,
            Unsupported,
            "`{}` and `{}` are of different kinds, and both are binding {} of set {}; number them apart",
            first.name,
            resource.name,
            resource.binding,
            resource.set
        );
    }
    let mut text = String::new();
    for (set, resources) in sets {
        text += &write_set(set, &resources)?;
    }
    Ok(text)
}

/// HLSL gives a texture and its sampler one binding, which takes them both.
fn paired(texture: &Resource, other: &Resource) -> Option<Resource> {
    use ResourceKind::{SampledTexture, Sampler, Texture};
    let ty = match (&texture.kind, &other.kind) {
        (Texture(ty), Sampler) | (SampledTexture(ty), Sampler | Texture(_)) => *ty,
        _ => return None,
    };
    let mut pair = texture.clone();
    pair.kind = SampledTexture(ty);
    Some(pair)
}

fn write_set(set: u32, resources: &BTreeMap<u32, Resource>) -> Result<String> {
    let mut names = Names::default();
    let mut fields = String::new();
    let mut bindings = String::new();
    let mut lifetime = "";
    for (binding, resource) in resources {
        let Form {
            ty,
            constructor,
            is_pair,
        } = Form::of(resource)?;
        let own_name = if resource.instance_name.is_empty() {
            &resource.name
        } else {
            &resource.instance_name
        };
        let field = names.field(own_name, &format!("binding {binding}"));
        let (kind, original) = (&resource.kind, quoted(own_name));
        fields += &format!("    /// The {kind} {original}.\n    pub {field}: {ty},\n");
        let arguments = if is_pair {
            format!("self.{field}.0, self.{field}.1")
        } else {
            format!("self.{field}")
        };
        bindings +=
            &format!("            ::rhi::Binding::{constructor}({binding}, {arguments}),\n");
        if ty.contains("'a") {
            lifetime = "<'a>";
        }
    }
    let name = set_name(set);
    let elided = lifetime.replace("'a", "'_");
    Ok(format!(
        "
/// The resources of set {set}.
{ITEM}
pub struct {name}{lifetime} {{
{fields}}}

{ITEM}
impl {name}{elided} {{
    /// Makes the binding set.
    pub fn create(self, rhi: &::rhi::Rhi) -> ::rhi::Result<::rhi::ShaderResourceBindings> {{
        rhi.new_shader_resource_bindings([
{bindings}        ])
    }}
}}
"
    ))
}
