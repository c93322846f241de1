//! Gives each operation the operands that naga expects, and makes up for what it drops.

use super::super::inspect::naga_functions;
use super::{Bindings, depth};
use crate::Refusal;
use crate::images::{self, Code, Kind, Operation, Rewritten};
use naga::{Expression, ImageQuery, TypeInner};
use rhi_shader::spirv::Module;
use rspirv::dr::Operand;
use rspirv::spirv::{Dim, Op};
use std::collections::{BTreeSet, HashMap, HashSet};

/// `twins` has the variable through which each compared texture is sampled with no comparison.
pub(super) fn rewrite(
    module: &mut Module,
    bindings: &Bindings,
    twins: &HashMap<u32, u32>,
) -> Result<(), Refusal> {
    let mut storage_cubes = BTreeSet::new();
    images::rewrite_operations(module, |code, mut operation| {
        let variable = &mut operation.texture.variable;
        if operation.shape.is_storage && operation.shape.is_cube() {
            storage_cubes.insert(*variable);
        }
        if operation.kind.takes_sampler() && operation.reference.is_none() {
            *variable = twins.get(variable).copied().unwrap_or(*variable);
        }
        Ok(Rewritten::As(match operation.kind {
            Kind::Sample | Kind::Gather => write_lookup(code, operation),
            Kind::Fetch => write_fetch(code, operation),
            Kind::Load => write_load(code, operation),
            Kind::Size => write_size(code, operation, bindings),
            _ => operation.write(code),
        }))
    })?;

    // wgpu has no storage cubes. Their texels are addressed just as those of an array are.
    for variable in storage_cubes {
        module.edit_image_type(variable, |operands| {
            operands[1] = Operand::Dim(Dim::Dim2D);
            operands[3] = Operand::LiteralBit32(1);
        })?;
    }
    Ok(())
}

fn write_lookup(code: &Code<'_>, mut lookup: Operation) -> u32 {
    if lookup.shape.is_array {
        let mut position = lookup.position(code);
        // Metal takes the layer as unsigned.
        let first = code.number(0.0);
        position.layer = position.layer.map(|layer| layer.round().max(first));
        lookup.coordinate = position.write(code);
    }
    // naga takes neither unsigned offsets nor a null constant for a component.
    let fixed = |id: Option<u32>, count| code.fixed_integers(id?, count);
    if let Some(texels) = fixed(lookup.options.constant_offset, lookup.shape.axes()) {
        lookup.options.constant_offset = Some(code.int_vector(&texels));
    }
    let component = fixed(lookup.argument, 1).map_or(0, |values| values[0]);
    lookup.argument = lookup.argument.map(|_| code.int(component));

    if !lookup.shape.is_depth || lookup.reference.is_some() {
        return lookup.write(code);
    }
    if lookup.kind == Kind::Sample {
        return depth::complete_texel(code, lookup.write(code));
    }
    match component {
        0 => lookup.write(code),
        3 => code.float_vector([code.number(1.0); 4]),
        _ => code.float_vector([code.number(0.0); 4]),
    }
}

fn write_fetch(code: &Code<'_>, mut fetch: Operation) -> u32 {
    let options = &mut fetch.options;
    let constant_offset = options.constant_offset.take();
    if let Some(offset) = constant_offset.or(options.variable_offset.take()) {
        let mut texel = code.ints(fetch.coordinate.unwrap_or(0));
        for (coordinate, offset) in texel.iter_mut().zip(code.ints(offset)) {
            *coordinate = code.apply(Op::IAdd, code.int_type(), &[*coordinate, offset]);
        }
        fetch.coordinate = Some(code.vector(&texel));
    }
    if let Some(sample) = options.sample {
        // naga loses a sample's number that was worked out in another block.
        let ty = code.type_of(sample);
        options.sample = Some(code.apply(Op::IAdd, ty, &[sample, code.constant(ty, 0)]));
    } else if options.level.is_none() {
        options.level = Some(code.int(0));
    }
    let texel = fetch.write(code);
    if fetch.shape.is_depth {
        return depth::complete_texel(code, texel);
    }
    texel
}

/// naga gives four components, however many were asked for.
fn write_load(code: &Code<'_>, mut load: Operation) -> u32 {
    let (scalar, len) = code.scalar_and_len(load.result_type);
    load.result_type = code.vector_type(scalar, 4);
    let texel = load.write(code);
    if len == 4 {
        return texel;
    }
    code.vector(&code.components(texel)[..len as usize])
}

/// naga's size has no layers, and no instruction reads as its query of them. So a query that makes no sense for the
/// texture stands in, until [`count_layers`] replaces it.
fn write_size(code: &Code<'_>, mut query: Operation, bindings: &Bindings) -> u32 {
    let shape = query.shape;
    if !shape.is_array {
        return query.write(code);
    }
    let (scalar, _) = code.scalar_and_len(query.result_type);
    query.result_type = code.vector_type(scalar, shape.size_axes());
    let mut size = code.components(query.write(code));
    let layers = if shape.is_storage || shape.is_multisampled {
        // naga writes invalid SPIR-V for the layers of these, so the pipeline is compiled for their number.
        let binding = bindings.get(&query.texture.variable);
        let sampling = binding.and_then(|own| own.texture.sampling);
        let faces = if shape.is_cube() { 6 } else { 1 };
        code.constant(scalar, sampling.unwrap_or_default().layers / faces)
    } else {
        query.on_same_texture(Kind::Samples, scalar).write(code)
    };
    size.push(layers);
    code.vector(&size)
}

/// Replaces the queries that [`write_size`] has left with those of the number of layers.
pub(super) fn count_layers(module: &mut naga::Module) {
    let mut single_sampled = HashSet::new();
    for (handle, variable) in module.global_variables.iter() {
        let ty = &module.types[variable.ty].inner;
        if matches!(ty, TypeInner::Image { class, .. } if !class.is_multisampled()) {
            single_sampled.insert(handle);
        }
    }
    for function in naga_functions(module) {
        let mut textures = HashSet::new();
        for (handle, expression) in function.expressions.iter_mut() {
            match expression {
                Expression::GlobalVariable(variable) if single_sampled.contains(variable) => {
                    textures.insert(handle);
                }
                Expression::ImageQuery { image, query }
                    if *query == ImageQuery::NumSamples && textures.contains(image) =>
                {
                    *query = ImageQuery::NumLayers;
                }
                _ => {}
            }
        }
    }
}
