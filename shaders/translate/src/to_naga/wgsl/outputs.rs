//! Changes what an entry point returns, to suit the rest of its pipeline.

use super::code::{NO_SPAN, Value, Writer, unnamed};
use naga::proc::{Alignment, Layouter};
use naga::{
    BinaryOperator, Binding, BuiltIn, Expression, FunctionResult, Handle, Literal, Module,
    Statement, StructMember, Type, TypeInner, VectorSize,
};
use rhi_shader::spirv::ClipSpace;

/// An input or output of an entry point.
#[derive(Clone, PartialEq)]
struct Varying {
    ty: Handle<Type>,
    binding: Binding,
}

impl Varying {
    fn location(&self) -> Option<u32> {
        match self.binding {
            Binding::Location { location, .. } => Some(location),
            Binding::BuiltIn(_) => None,
        }
    }
}

/// Lists an argument or a result, or its members if it is a structure.
fn varyings(module: &Module, ty: Handle<Type>, binding: Option<&Binding>) -> Vec<Varying> {
    if let Some(binding) = binding.cloned() {
        return vec![Varying { ty, binding }];
    }
    let mut all = Vec::new();
    if let TypeInner::Struct { members, .. } = &module.types[ty].inner {
        for member in members {
            all.extend(varyings(module, member.ty, member.binding.as_ref()));
        }
    }
    all
}

fn outputs(module: &Module) -> Vec<Varying> {
    match &module.entry_points[0].function.result {
        Some(result) => varyings(module, result.ty, result.binding.as_ref()),
        None => Vec::new(),
    }
}

/// Makes a vertex shader that writes positions in the convention `from` write them in the standard one.
pub(super) fn convert_clip_space(vertex: &mut Module, from: ClipSpace) {
    if from == ClipSpace::Standard {
        return;
    }
    let outputs = outputs(vertex);
    replace_outputs(vertex, &outputs, |writer, position, value| {
        let Varying { ty, binding } = &outputs[position];
        if !matches!(binding, Binding::BuiltIn(BuiltIn::Position { .. })) {
            return value;
        }
        let [x, mut y, mut z, w] = [0, 1, 2, 3].map(|axis| writer.member(value, axis));
        if from != ClipSpace::OpenGl {
            let minus_one = writer.add(Expression::Literal(Literal::F32(-1.0)));
            y = writer.binary(y, BinaryOperator::Multiply, minus_one);
        }
        if from != ClipSpace::Vulkan {
            let sum = writer.binary(z, BinaryOperator::Add, w);
            let half = writer.add(Expression::Literal(Literal::F32(0.5)));
            z = writer.binary(sum, BinaryOperator::Multiply, half);
        }
        writer.add(Expression::Compose {
            ty: *ty,
            components: vec![x, y, z, w],
        })
    });
}

/// Widens to four components each output that has fewer than its attachment has channels, which wgpu refuses. The core
/// has already masked the channels that this adds.
pub(super) fn widen(fragment: &mut Module, attachment_channels: &[u32]) {
    let narrow = outputs(fragment);
    let mut wide = narrow.clone();
    for output in &mut wide {
        let Some(location) = output.location() else {
            continue;
        };
        let channels = attachment_channels.get(location as usize);
        let inner = &fragment.types[output.ty].inner;
        if let Some(scalar) = inner.scalar()
            && channels.is_some_and(|&channels| component_count(inner) < channels)
        {
            let size = VectorSize::Quad;
            let vector = unnamed(TypeInner::Vector { size, scalar });
            output.ty = fragment.types.insert(vector, NO_SPAN);
        }
    }
    if wide == narrow {
        return;
    }
    replace_outputs(fragment, &wide, |writer, position, value| {
        if wide[position] == narrow[position] {
            return value;
        }
        let count = component_count(&writer.types[narrow[position].ty].inner);
        let filler = match count {
            1 => value,
            _ => writer.member(value, 0),
        };
        let mut components = vec![value];
        components.extend((count..4).map(|_| filler));
        let ty = wide[position].ty;
        writer.add(Expression::Compose { ty, components })
    });
}

fn component_count(ty: &TypeInner) -> u32 {
    match *ty {
        TypeInner::Vector { size, .. } => size as u32,
        _ => 1,
    }
}

/// Gives each vertex output the interpolation of the fragment input at its location. On the other backends the
/// fragment shader alone decides it, but wgpu wants both stages to say the same.
pub(crate) fn match_interpolation(vertex: &mut Module, fragment: &Module) {
    let mut inputs = Vec::new();
    for argument in &fragment.entry_points[0].function.arguments {
        inputs.extend(varyings(fragment, argument.ty, argument.binding.as_ref()));
    }
    let declared = outputs(vertex);
    let mut matched = declared.clone();
    for output in &mut matched {
        let location = output.location();
        if location.is_some()
            && let Some(input) = inputs.iter().find(|input| input.location() == location)
        {
            output.binding = input.binding.clone();
        }
    }
    if matched != declared {
        replace_outputs(vertex, &matched, |_, _, value| value);
    }
}

/// Makes the entry point return a structure of `outputs`, one for each old output. `convert` is given the position and
/// the old value of each, and returns the new value.
fn replace_outputs(
    module: &mut Module,
    outputs: &[Varying],
    convert: impl Fn(&mut Writer<'_>, usize, Value) -> Value,
) {
    let ty = declare_structure(module, outputs);
    let function = &mut module.entry_points[0].function;
    let old_result = function
        .result
        .replace(FunctionResult { ty, binding: None });
    let was_structure = old_result.is_some_and(|result| result.binding.is_none());

    Writer::new(&module.types, function).rewrite_statements(|writer, statement| {
        let Statement::Return { value: Some(old) } = statement else {
            return writer.push(statement);
        };
        let mut components = Vec::new();
        for position in 0..outputs.len() {
            let value = if was_structure {
                writer.member(old, position)
            } else {
                old
            };
            components.push(convert(writer, position, value));
        }
        let value = Some(writer.add(Expression::Compose { ty, components }));
        writer.push(Statement::Return { value });
    });
}

fn declare_structure(module: &mut Module, outputs: &[Varying]) -> Handle<Type> {
    let mut layouter = Layouter::default();
    layouter
        .update(module.to_ctx())
        .expect("the types of a valid module have layouts");
    let mut members = Vec::new();
    let mut end = 0;
    let mut alignment = Alignment::ONE;
    for (position, output) in outputs.iter().enumerate() {
        let layout = layouter[output.ty];
        let offset = layout.alignment.round_up(end);
        members.push(StructMember {
            name: Some(format!("output{position}")),
            ty: output.ty,
            binding: Some(output.binding.clone()),
            offset,
        });
        end = offset + layout.size;
        alignment = alignment.max(layout.alignment);
    }
    let span = alignment.round_up(end);
    let structure = Type {
        name: Some("RhiOutputs".into()),
        inner: TypeInner::Struct { members, span },
    };
    module.types.insert(structure, NO_SPAN)
}
