//! Rewrites the operations on textures for which SPIRV-Cross writes GLSL that does not exist.

use rhi_shader::Dialect;
use rhi_shader::spirv::{HandleKinds, Module};
use rhi_translate::Refusal;
use rhi_translate::images::{self, Code, Kind, Operation, Rewritten};
use rspirv::dr::Operand;
use rspirv::spirv::{Dim, GlslStd450Op, Op};

/// The dialects that need the same rewrites.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Needs {
    is_es: bool,
    /// Whether a gather takes only one constant offset.
    lacks_gather_offsets: bool,
    /// Whether only a constant can index an array of sampled textures. In ES that always goes for storage textures.
    lacks_variable_indices: bool,
}

impl Needs {
    /// What a dialect needs for this module. With no textures, all need the same.
    pub fn of(module: &Module, dialect: Dialect) -> Self {
        if !images::has_textures(module) {
            return Self::default();
        }
        Self {
            is_es: dialect.es,
            lacks_gather_offsets: dialect.es && dialect.version == 310,
            lacks_variable_indices: dialect.version < if dialect.es { 320 } else { 400 },
        }
    }
}

/// No device has as many texture units, so a longer array is refused in any case.
const MAX_ELEMENTS: u32 = 256;

/// Rewrites a module. Its variables keep their order, by which reflection knows them.
pub(super) fn rewrite(module: &mut Module, needs: Needs) -> Result<(), Refusal> {
    if !images::has_textures(module) {
        return Ok(());
    }
    module.replace_handle_parameters(HandleKinds::All);
    module.derive_sizes_from_first_level();
    if needs.is_es || needs.lacks_variable_indices {
        images::rewrite_operations(module, |code, operation| {
            make_index_constant(code, operation, needs)
        })?;
    }
    images::rewrite_operations(module, |code, operation| {
        if needs.is_es {
            check_es_has(operation.kind)?;
        }
        Ok(rewrite_operation(code, operation, needs))
    })?;

    for global in &mut module.0.types_global_values {
        if global.class.opcode == Op::TypeImage {
            // SPIRV-Cross makes a shadow sampler of every texture of depths, and of any other that is compared.
            global.operands[2] = Operand::LiteralBit32(0);
            if needs.is_es && global.operands[1] == Operand::Dim(Dim::Dim1D) {
                global.operands[1] = Operand::Dim(Dim::Dim2D);
            }
        }
    }
    Ok(())
}

fn make_index_constant(
    code: &Code<'_>,
    operation: Operation,
    needs: Needs,
) -> Result<Rewritten, Refusal> {
    let index = code.index;
    let is_allowed = if operation.shape.is_storage {
        !needs.is_es
    } else {
        !needs.lacks_variable_indices
    };
    let element = operation.texture.element;
    let Some(selector) = element.filter(|&id| !is_allowed && index.bits(id).is_none()) else {
        return Ok(Rewritten::No);
    };
    if operation.kind == Kind::Pointer {
        return Err(Refusal::new(
            "an atomic operation on an element of an array of textures, by an index that varies",
            "index the array by constants",
        ));
    }
    let array = index.pointee(operation.texture.variable);
    let count = index.array_len(array)?;
    if index.opcode(index.operand(array, 1)) != Op::Constant || count > MAX_ELEMENTS {
        // The elements cannot be listed. Some drivers take the index all the same.
        return Ok(Rewritten::No);
    }
    let value = operation.write_for_each_element(
        code,
        selector,
        count as usize,
        |mut case, _, position| {
            case.texture.element = Some(code.int(position as i32));
            case.write(code)
        },
    );
    Ok(Rewritten::As(value))
}

fn check_es_has(kind: Kind) -> Result<(), Refusal> {
    let counted = match kind {
        Kind::Levels => "levels",
        Kind::Samples => "samples",
        _ => return Ok(()),
    };
    let construct = format!("a query of a texture's number of {counted}");
    Err(Refusal::new(construct, "pass that number in a uniform"))
}

fn rewrite_operation(code: &Code<'_>, operation: Operation, needs: Needs) -> Rewritten {
    match operation.kind {
        Kind::Sample if operation.reference.is_some() => rewrite_comparison(code, operation),
        Kind::Gather if needs.lacks_gather_offsets => {
            Rewritten::As(operation.write_plain_gather(code))
        }
        Kind::Fetch if operation.shape.is_multisampled && operation.shape.is_array => {
            Rewritten::As(write_with_own_layer(code, operation))
        }
        _ if needs.is_es && operation.shape.dim == Dim::Dim1D => {
            Rewritten::As(write_as_2d(code, operation))
        }
        _ => Rewritten::No,
    }
}

/// Works the layer out by itself. NVIDIA loses it from a swizzle, in a fetch from a multisampled array.
fn write_with_own_layer(code: &Code<'_>, mut fetch: Operation) -> u32 {
    let mut coordinate = code.ints(fetch.coordinate.unwrap_or(0));
    if let Some(layer) = coordinate.get_mut(2) {
        *layer = code.call(GlslStd450Op::SMax, code.int_type(), &[*layer, code.int(0)]);
    }
    fetch.coordinate = Some(code.vector(&coordinate));
    fetch.write(code)
}

/// GLSL compares in arrays and cubes with only some of the options, but always with gradients, except in an array of
/// cubes.
fn rewrite_comparison(code: &Code<'_>, mut sample: Operation) -> Rewritten {
    let shape = sample.shape;
    let options = sample.options;
    let is_first_level = options.level.is_some_and(|id| code.index.is_fixed_zero(id));
    if shape.is_array && shape.is_cube() {
        if !is_first_level {
            return Rewritten::No;
        }
        // For a constant zero SPIRV-Cross writes gradients, and for any other level it asks for the extension.
        sample.options.level = Some((code.number(0.0) + 0.0).id);
        return Rewritten::As(sample.write(code));
    }

    let has_level = options.level.is_some() && !is_first_level;
    let is_implicit = options.level.is_none() && options.gradients.is_none();
    let has_bias_or_offset = options.bias.is_some() || options.constant_offset.is_some();
    let is_missing = if shape.is_array {
        shape.dim == Dim::Dim2D && (has_level || (is_implicit && has_bias_or_offset))
    } else {
        shape.is_cube() && has_level
    };
    if !is_missing {
        return Rewritten::No;
    }
    sample.use_gradients(code);
    Rewritten::As(sample.write(code))
}

/// ES has a 1D texture as a 2D one of one row. SPIRV-Cross allows for that in only some operands.
fn write_as_2d(code: &Code<'_>, mut operation: Operation) -> u32 {
    if operation.kind == Kind::Size {
        let (scalar, len) = code.scalar_and_len(operation.result_type);
        operation.result_type = code.vector_type(scalar, len as usize + 1);
        let mut size = code.components(operation.write(code));
        size.remove(1);
        return code.vector(&size);
    }

    operation.unproject(code);
    let mut coordinate = code.components(operation.coordinate.unwrap_or(0));
    coordinate.truncate(1 + usize::from(operation.shape.is_array));
    let row = if operation.kind.takes_sampler() {
        code.number(0.5).id
    } else {
        code.constant(code.type_of(coordinate[0]), 0)
    };
    coordinate.insert(1, row);
    operation.coordinate = Some(code.vector(&coordinate));

    let widen = |value| code.vector(&[value, code.constant(code.type_of(value), 0)]);
    let options = &mut operation.options;
    options.gradients = options.gradients.map(|gradients| gradients.map(widen));
    options.variable_offset = options.variable_offset.map(widen);
    if let Some(offset) = options.constant_offset {
        // The offset may be a specialization constant.
        let scalar = code.type_of(offset);
        let parts = [offset, code.constant(scalar, 0)].map(Operand::IdRef);
        let opcode = match code.fixed_integers(offset, 1) {
            Some(_) => Op::ConstantComposite,
            None => Op::SpecConstantComposite,
        };
        let ty = code.vector_type(scalar, 2);
        options.constant_offset = Some(code.declare(opcode, Some(ty), parts.into()));
    }
    operation.write(code)
}
