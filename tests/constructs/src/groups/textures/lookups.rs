//! The cells that read sampled textures. Forms share a cell unless one can be refused without the others.

use super::form::{Access, Element, Form, Level, Lookups, Offset, Operation, Projection};
use super::texture::{Number, Shape};
use super::{draw, glsl, wgsl};
use crate::cell::Cell;

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Glsl,
    Wgsl,
}

/// A kind of texture, in a language.
#[derive(Clone, Copy)]
struct Subject {
    language: Language,
    shape: Shape,
    number: Number,
}

const COMBINED: Access = Access {
    is_combined: true,
    element: Element::None,
    is_passed: false,
};
const SEPARATE: Access = Access {
    is_combined: false,
    ..COMBINED
};

pub fn cells() -> Vec<Cell> {
    let mut cells = Vec::new();
    let multisampled = [Shape::Multisampled, Shape::MultisampledArray];
    for language in [Language::Glsl, Language::Wgsl] {
        for shape in Shape::SINGLE_SAMPLED.into_iter().chain(multisampled) {
            for number in [Number::Float, Number::Int, Number::Uint, Number::Depth] {
                let subject = Subject {
                    language,
                    shape,
                    number,
                };
                if subject.exists() {
                    subject.add_cells(&mut cells);
                    subject.add_access_cells(&mut cells);
                }
            }
        }
    }
    cells
}

impl Subject {
    fn exists(self) -> bool {
        let has_depth_formats = self.shape.size_axes() == 2;
        (self.is_glsl() || self.shape.wgsl().is_some())
            && (self.number != Number::Depth || has_depth_formats)
    }

    fn is_glsl(self) -> bool {
        self.language == Language::Glsl
    }

    fn cell(self, name: &str, access: Access, forms: Vec<Form>) -> Option<Cell> {
        if forms.is_empty() {
            return None;
        }
        let lookups = Lookups {
            shape: self.shape,
            number: self.number,
            forms,
            access,
        };
        let (language, texts) = match self.language {
            Language::Glsl => ("glsl", glsl::texts(&lookups)),
            Language::Wgsl => ("wgsl", wgsl::texts(&lookups)),
        };
        let shape = self.shape.glsl();
        let name = format!("textures/{language}/{name}/{shape}/{}", self.number.name());
        let check = move |rhi: &_, shader: &_| draw::check(rhi, shader, &lookups);
        Some(Cell::new(name, texts, check))
    }

    fn add_cells(self, cells: &mut Vec<Cell>) {
        let access = if self.is_glsl() { COMBINED } else { SEPARATE };
        let mut add = |name, forms| cells.extend(self.cell(name, access, forms));
        add("sample", self.samples());
        add("read", [self.gathers(false), self.fetches()].concat());
        if self.number == Number::Float {
            if self.shape.is_multisampled() {
                add("samples", vec![Form::plain(Operation::Samples)]);
                return;
            }
            add("levels", vec![Form::plain(Operation::Levels)]);
            if self.is_glsl() {
                add(
                    "level_of_detail",
                    vec![Form::plain(Operation::LevelOfDetail)],
                );
            }
        }
        if self.number != Number::Depth || self.shape.is_multisampled() {
            return;
        }

        add("compare", self.plain_comparisons());
        if self.is_glsl() {
            add(
                "compare_first",
                self.comparisons(&[Level::First, Level::NoGradients]),
            );
            add("compare_level", self.comparisons(&[Level::Explicit]));
            add("compare_bias", self.comparisons(&[Level::Bias]));
            add("compare_gradients", self.comparisons(&[Level::Gradients]));
        }
        let plain = [self.samples(), self.gathers(false), self.fetches()].concat();
        let forms = [plain, self.plain_comparisons()].concat();
        cells.extend(self.cell("compare_and_read", SEPARATE, forms));
    }

    /// The ways to a texture are tried with one lookup of each kind, in a few kinds of texture.
    fn add_access_cells(self, cells: &mut Vec<Cell>) {
        let mut forms = match (self.shape, self.number) {
            (Shape::D2Array, Number::Float) => vec![Form::sample(Level::Bias)],
            (Shape::D2, Number::Uint) if self.is_glsl() => vec![Form::sample(Level::Gradients)],
            (Shape::D2, Number::Depth) => vec![Form::sample(Level::Implicit).comparing()],
            _ => return,
        };
        let compares = self.number == Number::Depth;
        forms.extend(self.gathers(compares).pop());
        forms.push(Form::plain(Operation::Size));
        if !compares {
            forms.push(Form::plain(Operation::Fetch));
        }

        let elements = [
            ("single", Element::None),
            ("constant_element", Element::Constant),
            ("variable_element", Element::Variable),
        ];
        for (element_name, element) in elements {
            for (pairing, is_combined) in [("combined", true), ("separate", false)] {
                for (route, is_passed) in [("global", false), ("passed", true)] {
                    let access = Access {
                        is_combined,
                        element,
                        is_passed,
                    };
                    if self.is_glsl() || (!is_combined && element == Element::None) {
                        let name = format!("access/{element_name}_{pairing}_{route}");
                        cells.extend(self.cell(&name, access, forms.clone()));
                    }
                }
            }
        }
    }

    /// Each form, and each with a constant offset where the language has that.
    fn with_offsets(self, forms: Vec<Form>) -> Vec<Form> {
        if self.shape.is_cube() || (!self.is_glsl() && self.shape == Shape::D1) {
            return forms;
        }
        let offset = forms.iter().map(|form| form.with_offset(Offset::Constant));
        forms.iter().copied().chain(offset).collect()
    }

    fn samples(self) -> Vec<Form> {
        use Level::{Bias, Explicit, Gradients, Implicit};
        let levels: &[Level] = match (self.language, self.number) {
            _ if self.shape.is_multisampled() => &[],
            (Language::Glsl, _) => &[Implicit, Bias, Explicit, Gradients],
            (_, Number::Int | Number::Uint) => &[],
            (_, Number::Depth) => &[Implicit, Explicit],
            _ if self.shape == Shape::D1 => &[Implicit, Explicit],
            _ => &[Implicit, Bias, Explicit, Gradients],
        };
        let projections: &[Projection] = match self.shape {
            Shape::D1 | Shape::D2 if self.is_glsl() => &[Projection::Next, Projection::Fourth],
            Shape::D3 if self.is_glsl() => &[Projection::Next],
            _ => &[],
        };
        let mut forms = Vec::new();
        for &level in levels {
            let form = Form::sample(level);
            forms.push(form);
            for &projection in projections {
                forms.push(Form { projection, ..form });
            }
        }
        let forms = self.with_offsets(forms);
        // Large shaders are slow to compile. The two kinds of integer differ in nothing else, so they share the forms.
        match self.number {
            Number::Int => forms.into_iter().step_by(2).collect(),
            Number::Uint => forms.into_iter().skip(1).step_by(2).collect(),
            _ => forms,
        }
    }

    fn comparisons(self, levels: &[Level]) -> Vec<Form> {
        let mut forms = Vec::new();
        for &level in levels {
            let has_gradients = matches!(level, Level::Gradients | Level::NoGradients);
            if self.shape == Shape::CubeArray && has_gradients {
                continue;
            }
            let form = Form::sample(level).comparing();
            forms.push(form);
            if self.is_glsl() && self.shape == Shape::D2 {
                let projection = Projection::Next;
                forms.push(Form { projection, ..form });
            }
        }
        self.with_offsets(forms)
    }

    /// The comparisons that both languages have with no extension.
    fn plain_comparisons(self) -> Vec<Form> {
        let mut forms = self.comparisons(&[Level::Implicit]);
        if !self.is_glsl() {
            forms.extend(self.comparisons(&[Level::First]));
        }
        forms.extend(self.gathers(true));
        forms.push(Form::plain(Operation::Size));
        forms
    }

    fn gathers(self, compares: bool) -> Vec<Form> {
        if self.shape.size_axes() != 2 || self.shape.is_multisampled() {
            return Vec::new();
        }
        let has_components = !compares && (self.is_glsl() || self.number != Number::Depth);
        let gather = |component| Form {
            compares,
            ..Form::plain(Operation::Gather(
                Some(component).filter(|_| has_components),
            ))
        };
        let mut forms = vec![Form {
            operation: Operation::Gather(None),
            ..gather(0)
        }];
        if has_components {
            forms.extend([1, 2, 3].map(gather));
        }
        if !self.shape.is_cube() {
            // All but the first component of a depth are constant.
            let gather = |component| {
                gather(if self.number == Number::Depth {
                    0
                } else {
                    component
                })
            };
            forms.push(gather(1).with_offset(Offset::Constant));
            if self.is_glsl() {
                forms.push(gather(2).with_offset(Offset::Four));
                forms.push(gather(3).with_offset(Offset::Variable));
            }
        }
        forms
    }

    /// Fetches, and the query of the size.
    fn fetches(self) -> Vec<Form> {
        let mut forms = vec![Form::plain(Operation::Size)];
        if !self.shape.is_cube() {
            let fetch = Form::plain(Operation::Fetch);
            forms.push(fetch);
            if self.is_glsl() && !self.shape.is_multisampled() {
                forms.push(fetch.with_offset(Offset::Constant));
            }
        }
        forms
    }
}
