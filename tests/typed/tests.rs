use crate::{kernels, layouts, names, paired};
use rhi::bytemuck::Pod;
use rhi::{
    Backend, Buffer, BufferUsage, ComputePipelineDesc, Options, Result, Rhi, ShaderResourceBindings,
};

fn on_every_backend(case: fn(&Rhi) -> Result<()>) -> Result<()> {
    for backend in [Backend::Vulkan, Backend::Gl, Backend::Gles, Backend::Wgpu] {
        case(&rhi::open_with(Options::new().backend(backend))?)?;
    }
    Ok(())
}

fn buffer<T: Pod>(rhi: &Rhi, data: &[T]) -> Result<Buffer> {
    rhi.new_buffer_with(BufferUsage::STORAGE | BufferUsage::UNIFORM, data)
}

fn dispatch<T: Pod>(
    rhi: &Rhi,
    desc: ComputePipelineDesc,
    sets: &[ShaderResourceBindings],
    constants: &impl Pod,
    result: &Buffer,
) -> Result<Vec<T>> {
    let pipeline = rhi.new_compute_pipeline(desc)?;
    let mut frame = rhi.begin_frame()?;
    let mut pass = frame.compute_pass();
    for (number, set) in (0..).zip(sets) {
        pass.set_shader_resources_at(number, set, &[]);
    }
    pass.set_pipeline(&pipeline)
        .set_push_constants(constants)
        .dispatch(1, 1, 1)?;
    drop(pass);
    let ticket = frame.read_back_buffer(result, ..)?;
    frame.submit()?;
    ticket.wait()
}

#[test]
fn the_shader_sees_each_field() -> Result<()> {
    use layouts::*;
    assert_eq!(WORKGROUP_SIZE, [1, 2, 1]);
    on_every_backend(|rhi| {
        let mut scene = Scene {
            exposure: 1.0,
            eye: [0.0, 0.0, 2.0],
            ..Default::default()
        };
        scene.weights[2][0] = 3.0;
        scene.turn[2][1] = 4.0;
        scene.skew[2][1] = 5.0;
        scene.lights[1].is_on = 1;
        scene.lights[1].cone[1] = 6.0;
        scene.grid[1][0][1] = 7;
        let light = LightsElement {
            position: [0.0, 8.0, 0.0],
            ..Default::default()
        };
        let mut lights = rhi::bytemuck::bytes_of(&Lights {
            count: 1,
            ..Default::default()
        })
        .to_vec();
        // The same structure is the same type in both blocks.
        lights.extend_from_slice(rhi::bytemuck::cast_slice(&[scene.lights[0], light]));
        let mut step = PushConstants {
            first: 9,
            ..Default::default()
        };
        step.last[2][2] = 10.0;
        let constants = Constants {
            is_negated: true,
            ..Default::default()
        };

        let seen = buffer::<SeenElement>(rhi, &[0.0; 11])?;
        let sets = [
            Set0 {
                scene: buffer(rhi, &[scene])?.slice(..),
                lights: buffer(rhi, &lights)?.slice(..),
            }
            .create(rhi)?,
            Set1 {
                seen: seen.slice(..),
            }
            .create(rhi)?,
        ];
        let desc = constants.apply(ComputePipelineDesc::new(&shader()?));
        assert_eq!(
            dispatch::<f32>(rhi, desc, &sets, &step, &seen)?,
            [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, -1.5]
        );
        Ok(())
    })
}

#[test]
fn keywords_and_clashes() -> Result<()> {
    on_every_backend(|rhi| {
        let block = names::Self_ {
            type_: 0,
            self_: 1,
            foo_bar: 2,
            foo_bar_2: 5,
            member_1: 100,
        };
        let result = buffer(rhi, &[block])?;
        let set = names::Set0 {
            match_: result.slice(..),
            match_2: buffer(rhi, &[names::Option { crate_: 1000 }])?.slice(..),
            set0: buffer(rhi, &[names::Set02 { fn_: 10_000 }])?.slice(..),
        }
        .create(rhi)?;
        let desc =
            names::Constants { move_: 100_000 }.apply(ComputePipelineDesc::new(&names::shader()?));
        assert_eq!(
            dispatch::<names::Self_>(rhi, desc, &[set], &(), &result)?[0].type_,
            111_111
        );
        Ok(())
    })
}

#[test]
fn each_kernel_has_a_module() -> Result<()> {
    use kernels::{NumbersElement, double_last, fill};
    assert_eq!(fill::WORKGROUP_SIZE, [2, 1, 1]);
    on_every_backend(|rhi| {
        let desc = ComputePipelineDesc::new(&kernels::shader()?);
        let numbers = buffer::<NumbersElement>(rhi, &[[0; 4]; 2])?;
        let set = fill::Set0 {
            numbers: numbers.slice(..),
            gr_e: buffer(rhi, &[kernels::GrE { l_nge: 3 }; 4])?.slice(..),
        }
        .create(rhi)?;
        dispatch::<u32>(
            rhi,
            desc.clone().entry_point(fill::ENTRY_POINT),
            &[set],
            &(),
            &numbers,
        )?;
        let set = double_last::Set0 {
            numbers: numbers.slice(..),
        }
        .create(rhi)?;
        let after = dispatch::<NumbersElement>(
            rhi,
            desc.entry_point(double_last::ENTRY_POINT),
            &[set],
            &(),
            &numbers,
        )?;
        assert_eq!(after, [[3, 3, 3, 0], [6, 6, 6, 0]]);
        Ok(())
    })
}

#[test]
fn a_texture_and_its_sampler_are_one_field() -> Result<()> {
    on_every_backend(|rhi| {
        let desc = rhi::TextureDesc::new_2d(rhi::TextureFormat::Rgba8Unorm, 1, 1);
        let picture = rhi.new_texture_with(desc, &[255u8, 0, 255, 0])?;
        let seen = buffer(rhi, &[paired::Seen::default()])?;
        let set = paired::Set0 {
            picture: (picture.view(), &rhi.new_sampler(rhi::Filter::Nearest)?),
            seen: seen.slice(..),
        }
        .create(rhi)?;
        let desc = ComputePipelineDesc::new(&paired::shader()?);
        assert_eq!(
            dispatch::<f32>(rhi, desc, &[set], &(), &seen)?,
            [1.0, 0.0, 1.0, 0.0]
        );
        Ok(())
    })
}
