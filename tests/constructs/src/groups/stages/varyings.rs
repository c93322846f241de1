//! Passes each shape from the vertex stage to the fragment stage, directly and through the stages between.
//!
//! Each number of a shape is a different multiple of the vertex's datum, and is shown in a pixel of its own.

use super::scene::{Scene, Slope};
use super::shapes::{self, Number, Qualified, Scalar, Shape};
use super::text::{Cells, Code, shows};
use crate::cell::{Cell, Outcome};
use rhi::{Feature, Rhi, Shader, Stage, Topology};

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Direct,
    Geometry,
    Tessellation,
}

/// One number of a shape.
#[derive(Clone)]
struct Passed {
    /// The position of its variable in the shape.
    variable: usize,
    scalar: Scalar,
}

/// How the names of the inputs or outputs begin, until the place of their stage is known.
fn stem(way: &str) -> &'static str {
    if way == "in" { "RECEIVED" } else { "SENT" }
}

/// Writes the stages for one shape.
struct Program<'a> {
    shape: &'a Shape,
    numbers: Vec<Passed>,
    /// Whether indices have a `zero` added that no compiler can know.
    has_dynamic_indices: bool,
}

impl<'a> Program<'a> {
    fn new(shape: &'a Shape, has_dynamic_indices: bool) -> Self {
        let mut numbers = Vec::new();
        for (variable, Qualified { qualifiers, ty }) in shape.variables.iter().enumerate() {
            for scalar in ty.scalars("", qualifiers) {
                numbers.push(Passed { variable, scalar });
            }
        }
        Self {
            shape,
            numbers,
            has_dynamic_indices,
        }
    }

    /// Declares the inputs or outputs. Their names are followed by `per_vertex`.
    fn declare(&self, way: &str, per_vertex: &str) -> String {
        let mut text = String::new();
        for (position, Qualified { qualifiers, ty }) in self.shape.variables.iter().enumerate() {
            let mut qualifiers = qualifiers.clone();
            if way == "in" {
                qualifiers = qualifiers.replace("invariant", "");
            }
            let declaration = ty.declare(&format!("{}{position}{per_vertex}", stem(way)));
            text += &format!("{qualifiers} {way} {declaration};\n");
        }
        text
    }

    fn definitions(&self) -> String {
        let variables = self.shape.variables.iter();
        variables
            .map(|variable| variable.ty.definitions())
            .collect()
    }

    fn access(&self, number: &Passed, way: &str, vertex: &str) -> String {
        let term = if self.has_dynamic_indices {
            " + zero"
        } else {
            ""
        };
        format!(
            "{}{}{vertex}{}",
            stem(way),
            number.variable,
            number.scalar.path.replace('#', term)
        )
    }

    fn vertex(&self) -> Code {
        let mut statements = String::from("int zero = int(data.w);\n");
        for (position, number) in self.numbers.iter().enumerate() {
            let value = number
                .scalar
                .number
                .encode(&format!("data.x * {}.0", position + 1));
            statements += &format!("{} = {value};\n", self.access(number, "out", ""));
        }
        Code::vertex(
            &(self.definitions() + &self.declare("out", "")),
            &statements,
        )
    }

    /// Copies from the input's vertex `from`, or `flat_from` for what is flat. Variables are copied whole if they
    /// can be.
    fn copy(&self, to: &str, from: &str, flat_from: &str) -> String {
        let mut statements = String::from("int zero = int(gl_in[0].gl_Position.z);\n");
        for (position, Qualified { qualifiers, ty }) in self.shape.variables.iter().enumerate() {
            let source = |is_flat| if is_flat { flat_from } else { from };
            if !ty.is_block() && !self.has_dynamic_indices {
                let vertex = source(qualifiers.contains("flat"));
                statements += &format!("SENT{position}{to} = RECEIVED{position}{vertex};\n");
                continue;
            }
            for number in self
                .numbers
                .iter()
                .filter(|number| number.variable == position)
            {
                let value = self.access(number, "in", source(number.scalar.is_flat));
                statements += &format!("{} = {value};\n", self.access(number, "out", to));
            }
        }
        statements
    }

    fn middle_stage(&self, stage: Stage, modes: &str, per_vertex: &str, statements: &str) -> Code {
        let inputs = self.declare("in", "[]");
        let outputs = self.declare("out", per_vertex);
        Code::new(
            stage,
            &format!("{modes}\n{}{inputs}{outputs}", self.definitions()),
            statements,
        )
    }

    fn geometry(&self) -> Code {
        let modes = "layout(triangles) in;\nlayout(triangle_strip, max_vertices = 3) out;";
        let copy = self.copy("", "[n]", "[0]");
        let statements = format!(
            "for (int n = 0; n < 3; n++) {{\n{copy}gl_Position = gl_in[n].gl_Position;\nEmitVertex();\n}}"
        );
        self.middle_stage(Stage::Geometry, modes, "", &statements)
    }

    fn control(&self) -> Code {
        let own = "[gl_InvocationID]";
        let statements = self.copy(own, own, own)
            + "gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            gl_TessLevelOuter = float[](1, 1, 1, 1);
            gl_TessLevelInner = float[](1, 1);";
        self.middle_stage(
            Stage::TessellationControl,
            "layout(vertices = 3) out;",
            "[]",
            &statements,
        )
    }

    fn evaluation(&self) -> Code {
        let copy = self.copy("", "[n]", "[0]");
        let statements = format!(
            "int n = int(gl_TessCoord.y + 2.0 * gl_TessCoord.z + 0.5);\n{copy}gl_Position = gl_in[n].gl_Position;"
        );
        self.middle_stage(
            Stage::TessellationEvaluation,
            "layout(triangles) in;",
            "",
            &statements,
        )
    }

    fn fragment(&self) -> Code {
        let mut statements =
            String::from("int zero = int(gl_FragCoord.y) / 64;\ncolor = vec4(0);\n");
        for (position, number) in self.numbers.iter().enumerate() {
            let value = number.scalar.number.decode(&self.access(number, "in", ""));
            statements += &format!("if (int(gl_FragCoord.x) == {position}) color.x = {value};\n");
        }
        Code::fragment(&(self.definitions() + &self.declare("in", "")), &statements)
    }

    fn stages(&self, route: Route) -> Vec<Code> {
        let mut stages = match route {
            Route::Direct => vec![self.vertex(), self.fragment()],
            Route::Geometry => vec![self.vertex(), self.geometry(), self.fragment()],
            Route::Tessellation => vec![
                self.vertex(),
                self.control(),
                self.evaluation(),
                self.fragment(),
            ],
        };
        // glslang pairs variables that share a location only by their names.
        for (position, code) in stages.iter_mut().enumerate() {
            code.replace("RECEIVED", &format!("link{position}_"));
            code.replace("SENT", &format!("link{}_", position + 1));
        }
        let with_types = |code: Code| code.extension("GL_EXT_shader_explicit_arithmetic_types");
        stages.into_iter().map(with_types).collect()
    }
}

fn check(rhi: &Rhi, shader: &Shader, route: Route, numbers: &[Passed]) -> Outcome {
    let mut scene = Slope::scene();
    if route == Route::Tessellation {
        scene.topology = Topology::Patches(3);
    }
    let mut picture = scene.draw(rhi, shader)?;
    if numbers
        .iter()
        .any(|number| number.scalar.number == Number::Float16)
    {
        picture.tolerance = 4e-3;
    }
    // The stages between give every vertex the flat values of the first.
    let is_first = route != Route::Direct || rhi.has(Feature::FirstProvokingVertex);
    let flat_datum = Slope::DATA[if is_first { 0 } else { 2 }];
    for (column, Passed { scalar, .. }) in (0..).zip(numbers) {
        let datum = if scalar.is_flat {
            flat_datum
        } else {
            Slope::interpolate(column, scalar.is_in_perspective)
        };
        picture.expect_pixel(
            column,
            Slope::ROW,
            [datum * (column + 1) as f32, 0.0, 0.0, 0.0],
        )?;
    }
    Ok(())
}

pub fn cells() -> Vec<Cell> {
    let routes = [
        ("direct", Route::Direct),
        ("geometry", Route::Geometry),
        ("tessellation", Route::Tessellation),
    ];
    let indexed_dynamically = [
        "float",
        "arrays",
        "array_of_structures",
        "array_of_mixed_blocks",
    ];
    let mut cells = Cells::new("varyings");
    for shape in shapes::all() {
        for (indices, is_dynamic) in [("constant", false), ("dynamic", true)] {
            if is_dynamic && !indexed_dynamically.contains(&shape.name) {
                continue;
            }
            let program = Program::new(&shape, is_dynamic);
            for (route_name, route) in routes {
                // Vulkan's validation layer 1.3.239 wrongly refuses a `component` on an array of arrays.
                if shape.name == "component_arrays" && route != Route::Direct {
                    continue;
                }
                let numbers = program.numbers.clone();
                let name = format!("{}/{route_name}/{indices}", shape.name);
                cells.add(&name, &program.stages(route), move |rhi, shader| {
                    check(rhi, shader, route, &numbers)
                });
            }
        }
    }
    add_partly_read(&mut cells);
    cells.list
}

/// The fragment stage reads only some of what a location holds, and only some locations.
fn add_partly_read(cells: &mut Cells) {
    let declare = |way: &str| {
        format!(
            "layout(location = 0, component = 0) {way} float a; layout(location = 0, component = 1) {way} vec2 b;
            layout(location = 1, component = 0) {way} float c; layout(location = 1, component = 2) {way} float d;
            layout(location = 2) flat {way} ivec2 unread; layout(location = 3) {way} Block {{ vec2 e; float f; }};"
        )
    };
    let stages = [
        Code::vertex(
            &declare("out"),
            "a = data.x + 1; b = data.xy + 2; c = data.x + 3; d = data.x + 4; unread = ivec2(5); e = data.xy;
                f = data.x + 6;",
        ),
        Code::fragment(&declare("in"), "color = vec4(a, d, f, 1);"),
    ];
    cells.add_twice(
        "partly_read",
        &stages,
        shows(Scene::default(), |_, _| [1.0, 4.0, 6.0, 1.0]),
    );
}
