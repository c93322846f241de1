//! Builds the GLSL of cells from the parts in which they differ.

use super::scene::{Color, Scene};
use crate::cell::{Cell, Outcome, Text};
use rhi::{Rhi, Shader, Stage};

/// The declarations and statements of one stage.
#[derive(Clone)]
pub struct Code {
    stage: Stage,
    extensions: String,
    declarations: String,
    statements: String,
}

impl Code {
    pub fn new(stage: Stage, declarations: &str, statements: &str) -> Self {
        Self {
            stage,
            extensions: String::new(),
            declarations: declarations.into(),
            statements: statements.into(),
        }
    }

    /// A vertex stage with the inputs `position` and `data`, which starts by passing the position on.
    pub fn vertex(declarations: &str, statements: &str) -> Self {
        let inputs = "layout(location = 0) in vec4 position;\nlayout(location = 1) in vec4 data;";
        Self::new(
            Stage::Vertex,
            &format!("{inputs}\n{declarations}"),
            &format!("gl_Position = position;\n{statements}"),
        )
    }

    /// A fragment stage with the output `color`.
    pub fn fragment(declarations: &str, statements: &str) -> Self {
        let declarations = format!("layout(location = 0) out vec4 color;\n{declarations}");
        Self::new(Stage::Fragment, &declarations, statements)
    }

    /// A fragment stage that shows its flat input.
    pub fn show_flat() -> Self {
        Self::fragment("layout(location = 0) flat in vec4 shown;", "color = shown;")
    }

    pub fn white() -> Self {
        Self::fragment("", "color = vec4(1);")
    }

    pub fn extension(mut self, name: &str) -> Self {
        self.extensions += &format!("#extension {name} : require\n");
        self
    }

    pub fn replace(&mut self, from: &str, to: &str) {
        self.declarations = self.declarations.replace(from, to);
        self.statements = self.statements.replace(from, to);
    }

    fn text(&self, is_called: bool) -> Text {
        let Self {
            extensions,
            declarations,
            statements,
            ..
        } = self;
        let functions = if is_called {
            format!(
                "void inner() {{\n{statements}\n}}\nvoid outer() {{ inner(); }}\nvoid main() {{ outer(); }}"
            )
        } else {
            format!("void main() {{\n{statements}\n}}")
        };
        Text::glsl(
            self.stage,
            format!("#version 460\n{extensions}{declarations}\n{functions}\n"),
        )
    }
}

/// Collects the GLSL cells of one topic.
pub struct Cells {
    topic: &'static str,
    pub list: Vec<Cell>,
}

impl Cells {
    pub fn new(topic: &'static str) -> Self {
        Self {
            topic,
            list: Vec::new(),
        }
    }

    fn push(
        &mut self,
        name: &str,
        stages: &[Code],
        is_called: bool,
        check: impl Fn(&Rhi, &Shader) -> Outcome + 'static,
    ) {
        let texts = stages.iter().map(|code| code.text(is_called)).collect();
        let name = format!("stages/glsl/{}/{name}", self.topic);
        self.list.push(Cell::new(name, texts, check));
    }

    /// Adds a cell whose statements are in `main`.
    pub fn add(
        &mut self,
        name: &str,
        stages: &[Code],
        check: impl Fn(&Rhi, &Shader) -> Outcome + 'static,
    ) {
        self.push(name, stages, false, check);
    }

    /// Adds a cell whose statements are in `main`, and one whose statements are two calls away from it.
    pub fn add_twice(
        &mut self,
        name: &str,
        stages: &[Code],
        check: impl Fn(&Rhi, &Shader) -> Outcome + Clone + 'static,
    ) {
        self.push(&format!("{name}/main"), stages, false, check.clone());
        self.push(&format!("{name}/called"), stages, true, check);
    }
}

/// The check that a scene gives each pixel the colour that `expected` has for its column and row.
pub fn shows(
    scene: Scene,
    expected: impl Fn(u32, u32) -> Color + Clone + 'static,
) -> impl Fn(&Rhi, &Shader) -> Outcome + Clone + 'static {
    move |rhi, shader| scene.draw(rhi, shader)?.expect(&expected)
}
