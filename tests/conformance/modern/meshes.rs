//! Task and mesh shaders.

use crate::harness::*;

cases! {
    one_quad_for_each_workgroup a_task_stage_culls indirect_draws up_and_front_are_as_for_vertices lines_and_points
    layers_and_stores misuse
}

/// Covers the top of one of four columns, counter-clockwise, in the colour of its number plus one.
const COLUMN: &str = "
    layout(local_size_x = 4) in;
    layout(triangles, max_vertices = 4, max_primitives = 2) out;
    layout(location = 0) perprimitiveEXT flat out uint numbers[];
    void main() {
        uint own = gl_LocalInvocationIndex;
        SetMeshOutputsEXT(4, 2);
        gl_MeshVerticesEXT[own].gl_Position = vec4(float(COLUMN + own / 2) / 2.0 - 1.0, 1.0 - float(own % 2), 0, 1);
        if (own < 2) {
            gl_PrimitiveTriangleIndicesEXT[own] = own == 0 ? uvec3(0, 1, 2) : uvec3(2, 1, 3);
            numbers[own] = COLUMN + 1;
        }
    }";

const BY_NUMBER: &str = "
    layout(location = 0) perprimitiveEXT flat in uint number;
    layout(location = 0) out vec4 color;
    void main() { color = vec4(number & 1, number >> 1 & 1, number >> 2 & 1, 1); }";

const WHITE: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";

fn shader(stages: &[(Stage, &str)]) -> Shader {
    let sources = Vec::from_iter(
        stages
            .iter()
            .map(|(_, text)| format!("#extension GL_EXT_mesh_shader : require\n{text}")),
    );
    let stages = stages
        .iter()
        .zip(&sources)
        .map(|((stage, _), text)| (*stage, text.as_str()));
    graphics_shader(&Vec::from_iter(stages))
}

fn by_workgroup() -> GraphicsPipelineDesc {
    let mesh = format!("#define COLUMN gl_WorkGroupID.x\n{COLUMN}");
    GraphicsPipelineDesc::new(
        &shader(&[(Stage::Mesh, &mesh), (Stage::Fragment, BY_NUMBER)]),
        RGBA8,
    )
}

fn one_quad_for_each_workgroup(gpu: &Gpu) -> Outcome {
    let picture = gpu.drawn([4, 2], by_workgroup(), |pass| {
        pass.draw_mesh_tasks(4, 0, 1)?;
        pass.draw_mesh_tasks(3, 1, 1)
    })?;
    assert_eq!(picture, "RGY. ....");
    Ok(())
}

fn a_task_stage_culls(gpu: &Gpu) -> Outcome {
    let payload = "struct Kept { uint columns[4]; }; taskPayloadSharedEXT Kept kept;";
    let task = format!(
        "{payload}
        layout(local_size_x = 1) in;
        layout(binding = 0) readonly buffer Scene {{ uint is_visible[4]; }};
        void main() {{
            uint count = 0;
            for (uint column = 0; column < 4; column++) {{
                if (is_visible[column] != 0) {{ kept.columns[count++] = column; }}
            }}
            EmitMeshTasksEXT(count, 1, 1);
        }}"
    );
    let mesh = format!("#define COLUMN kept.columns[gl_WorkGroupID.x]\n{payload}{COLUMN}");
    let stages = shader(&[
        (Stage::Task, &task),
        (Stage::Mesh, &mesh),
        (Stage::Fragment, BY_NUMBER),
    ]);
    gpu.need(Feature::MeshShaders)?;
    let set = gpu.set([&gpu.buffer(&[0, 1, 0, 1])?])?;
    let picture = gpu.drawn([4, 2], GraphicsPipelineDesc::new(&stages, RGBA8), |pass| {
        pass.set_shader_resources(&set).draw_mesh_tasks(1, 1, 1)
    })?;
    assert_eq!(picture, ".G.B ....");
    Ok(())
}

fn indirect_draws(gpu: &Gpu) -> Outcome {
    let arguments = gpu.buffer(&[1, 1, 1, 9, 2, 1, 1, 9, 4, 1, 1])?;
    let draws = IndirectDraws::new(&arguments, 3).stride(16);
    let drawn = |draws| {
        gpu.drawn([4, 2], by_workgroup(), |pass| {
            pass.draw_mesh_tasks_indirect(draws)
        })
    };
    assert_eq!(drawn(IndirectDraws::new(&arguments, 1))?, "R... ....");
    assert_eq!(drawn(draws)?, "RGYB ....");
    let counter = gpu.buffer(&[2])?;
    let packed = gpu.buffer(&[1, 1, 1, 2, 1, 1, 4, 1, 1])?;
    assert_eq!(
        drawn(IndirectDraws::new(&packed, 3).counted_by(&counter))?,
        "RG.. ...."
    );
    Ok(())
}

fn up_and_front_are_as_for_vertices(gpu: &Gpu) -> Outcome {
    for (cull, expected) in [
        (CullMode::Back, "R... ...."),
        (CullMode::Front, ".... ...."),
    ] {
        let picture = gpu.drawn([4, 2], by_workgroup().cull_mode(cull), |pass| {
            pass.draw_mesh_tasks(1, 1, 1)
        })?;
        assert_eq!(picture, expected);
    }
    Ok(())
}

fn lines_and_points(gpu: &Gpu) -> Outcome {
    let line = "
        layout(local_size_x = 1) in;
        layout(lines, max_vertices = 2, max_primitives = 1) out;
        void main() {
            SetMeshOutputsEXT(2, 1);
            gl_MeshVerticesEXT[0].gl_Position = vec4(-1, -0.5, 0, 1);
            gl_MeshVerticesEXT[1].gl_Position = vec4(1, -0.5, 0, 1);
            gl_PrimitiveLineIndicesEXT[0] = uvec2(0, 1);
        }";
    let point = "
        layout(local_size_x = 1) in;
        layout(points, max_vertices = 1, max_primitives = 1) out;
        void main() {
            SetMeshOutputsEXT(1, 1);
            gl_MeshVerticesEXT[0].gl_Position = vec4(0.25, 0.5, 0, 1);
            gl_MeshVerticesEXT[0].gl_PointSize = 1.0;
            gl_PrimitivePointIndicesEXT[0] = 0;
        }";
    for (mesh, expected) in [(line, ".... WWWW"), (point, "..W. ....")] {
        let desc = GraphicsPipelineDesc::new(
            &shader(&[(Stage::Mesh, mesh), (Stage::Fragment, WHITE)]),
            RGBA8,
        );
        assert_eq!(
            gpu.drawn([4, 2], desc, |pass| pass.draw_mesh_tasks(1, 1, 1))?,
            expected
        );
    }
    Ok(())
}

fn layers_and_stores(gpu: &Gpu) -> Outcome {
    gpu.need(Feature::MeshShaders)?;
    let mesh = "
        layout(local_size_x = 1) in;
        layout(triangles, max_vertices = 3, max_primitives = 1) out;
        layout(binding = 0) buffer Visits { uint visits[]; };
        void main() {
            SetMeshOutputsEXT(3, 1);
            for (int corner = 0; corner < 3; corner++) {
                gl_MeshVerticesEXT[corner].gl_Position = vec4(vec2(corner & 1, corner >> 1) * 4.0 - 1.0, 0, 1);
            }
            gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
            gl_MeshPrimitivesEXT[0].gl_Layer = int(gl_WorkGroupID.y);
            gl_MeshPrimitivesEXT[0].gl_CullPrimitiveEXT = gl_WorkGroupID.y == 1;
            visits[gl_WorkGroupID.y] = 7;
        }";
    let layers = gpu.new_texture(
        TextureDesc::new_2d(RGBA8, 1, 1)
            .array(3)
            .usage(TextureUsage::RENDER_TARGET),
    )?;
    let target = cleared(&layers).layered();
    let visits = gpu.zeros(3)?;
    let set = gpu.set([&visits])?;
    let desc = GraphicsPipelineDesc::new(
        &shader(&[(Stage::Mesh, mesh), (Stage::Fragment, WHITE)]),
        &target,
    );
    gpu.render(&target, desc, |pass| {
        pass.set_shader_resources(&set).draw_mesh_tasks(1, 3, 1)
    })?;
    assert_eq!(gpu.picture(&layers)?, "W . W");
    assert_eq!(gpu.read::<u32>(&visits)?, [7; 3]);
    Ok(())
}

fn misuse(gpu: &Gpu) -> Outcome {
    let target = cleared(&gpu.target(RGBA8, 1, 1)?);
    if !gpu.has(Feature::MeshShaders) {
        let missing = ErrorKind::MissingFeature(Feature::MeshShaders);
        fails(gpu.new_graphics_pipeline(by_workgroup()), missing, &[]);
        fails(
            gpu.render(&target, painter(RGBA8), |pass| {
                pass.draw_mesh_tasks(1, 1, 1)
            }),
            missing,
            &[],
        );
        return Ok(());
    }
    let vertices = pipeline_desc(COVER, WHITE, RGBA8);
    fails(
        gpu.render(&target, vertices, |pass| pass.draw_mesh_tasks(1, 1, 1)),
        ErrorKind::InvalidInput,
        &["mesh"],
    );
    let draw = |draw: fn(&mut RenderPass<'_>) -> Outcome| gpu.render(&target, by_workgroup(), draw);
    fails(
        draw(|pass| pass.draw(0..3, 0..1)),
        ErrorKind::InvalidInput,
        &["mesh"],
    );
    fails(
        draw(|pass| pass.draw_mesh_tasks(1, u32::MAX, 1)),
        ErrorKind::LimitExceeded,
        &["max_mesh_workgroup_count"],
    );
    fails(
        draw(|pass| pass.draw_mesh_tasks(65535, 65535, 65535)),
        ErrorKind::LimitExceeded,
        &["max_mesh_workgroups"],
    );
    fails(
        gpu.new_graphics_pipeline(by_workgroup().topology(Topology::Lines)),
        ErrorKind::InvalidInput,
        &["topology"],
    );

    let task = "layout(local_size_x = 1) in; void main() { EmitMeshTasksEXT(1, 1, 1); }";
    let greedy =
        "layout(local_size_x = 1) in; layout(triangles, max_vertices = 3, max_primitives = 1) out;
        taskPayloadSharedEXT uint count;
        void main() { SetMeshOutputsEXT(0, count); }";
    let compile = |stages: &[(Stage, &str)]| {
        gpu.new_graphics_pipeline(GraphicsPipelineDesc::new(&shader(stages), RGBA8))
    };
    fails(
        compile(&[(Stage::Task, task), (Stage::Fragment, WHITE)]),
        ErrorKind::InvalidInput,
        &["no mesh shader"],
    );
    fails(
        compile(&[
            (Stage::Task, task),
            (Stage::Mesh, greedy),
            (Stage::Fragment, WHITE),
        ]),
        ErrorKind::Binding,
        &["payload"],
    );
    Ok(())
}
