//! Gives the parameters of functions the types that their storage textures now have.
//!
//! Two textures of one declared type may differ in the layout, where one is only read and the other only written. A
//! function that is passed both is needed once for each.

use super::code::{Value, Writer};
use naga::{
    Arena, Expression, Function, GlobalVariable, Handle, ImageClass, Module, Statement, Type,
    TypeInner, UniqueArena,
};
use std::collections::HashMap;

/// A function of the original module, with the types that its parameters are to have.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Variant {
    original: Handle<Function>,
    parameter_types: Vec<Handle<Type>>,
}

struct Retyper<'a> {
    types: &'a UniqueArena<Type>,
    globals: &'a Arena<GlobalVariable>,
    originals: &'a Arena<Function>,
    functions: Arena<Function>,
    variants: HashMap<Variant, Handle<Function>>,
}

pub(super) fn retype(module: &mut Module) {
    if !passes_storage_textures(module) {
        return;
    }
    let mut retyper = Retyper {
        types: &module.types,
        globals: &module.global_variables,
        originals: &module.functions,
        functions: Arena::new(),
        variants: HashMap::new(),
    };
    retyper.redirect_calls(&mut module.entry_points[0].function);
    module.functions = retyper.functions;
}

fn passes_storage_textures(module: &Module) -> bool {
    let functions = module.functions.iter();
    let mut parameters = functions.flat_map(|(_, function)| &function.arguments);
    parameters.any(|parameter| is_storage_texture(&module.types[parameter.ty]))
}

fn is_storage_texture(ty: &Type) -> bool {
    matches!(
        ty.inner,
        TypeInner::Image {
            class: ImageClass::Storage { .. },
            ..
        }
    )
}

impl Retyper<'_> {
    /// Makes each call go to the variant of its function that takes its arguments.
    fn redirect_calls(&mut self, caller: &mut Function) {
        Writer::new(self.types, caller).rewrite_statements(|writer, mut statement| {
            if let Statement::Call {
                function,
                arguments,
                result,
            } = &mut statement
            {
                let variant = self.variant_for(writer.function, *function, arguments);
                *function = self.add(variant);
                if let Some(result) = *result {
                    writer.function.expressions[result] = Expression::CallResult(*function);
                }
            }
            writer.push(statement);
        });
    }

    fn variant_for(
        &self,
        caller: &Function,
        original: Handle<Function>,
        arguments: &[Value],
    ) -> Variant {
        let mut parameter_types = Vec::new();
        for (parameter, &argument) in self.originals[original].arguments.iter().zip(arguments) {
            let mut ty = parameter.ty;
            if is_storage_texture(&self.types[ty]) {
                ty = self.texture_type(caller, argument).unwrap_or(ty);
            }
            parameter_types.push(ty);
        }
        Variant {
            original,
            parameter_types,
        }
    }

    fn texture_type(&self, function: &Function, texture: Value) -> Option<Handle<Type>> {
        match function.expressions[texture] {
            Expression::GlobalVariable(global) => Some(self.globals[global].ty),
            Expression::FunctionArgument(index) => Some(function.arguments[index as usize].ty),
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                match self.types[self.texture_type(function, base)?].inner {
                    TypeInner::BindingArray { base, .. } => Some(base),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Adds a variant if it is new, after the functions that it calls, as naga wants.
    fn add(&mut self, variant: Variant) -> Handle<Function> {
        if let Some(&known) = self.variants.get(&variant) {
            return known;
        }
        let mut function = self.originals[variant.original].clone();
        for (parameter, &ty) in function.arguments.iter_mut().zip(&variant.parameter_types) {
            parameter.ty = ty;
        }
        self.redirect_calls(&mut function);
        let span = self.originals.get_span(variant.original);
        let handle = self.functions.append(function, span);
        self.variants.insert(variant, handle);
        handle
    }
}
