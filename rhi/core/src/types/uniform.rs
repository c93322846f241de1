//! The values that loose uniforms take.

use rhi_shader::Scalar;

/// A value for a loose uniform: a number, or an array or slice of values. Matrices go column by
/// column.
///
/// ```
/// # use rhi::Binding;
/// use rhi::{BufferUsage, Stage};
///
/// # let rhi = rhi::open()?;
/// let glsl = "uniform mat2 turn;
///     buffer Point { vec2 point; };
///     void main() { point = turn * point; }";
/// let pipeline = rhi.new_compute_pipeline(&rhi::bake::glsl(Stage::Compute, glsl)?)?;
/// let point = rhi.new_buffer_with(BufferUsage::STORAGE, &[3.0f32, 1.0])?;
/// # let bindings = rhi.new_shader_resource_bindings([Binding::buffer("Point", &point)])?;
///
/// let mut frame = rhi.begin_frame()?;
/// let mut pass = frame.compute_pass();
/// pass.set_pipeline(&pipeline).set_shader_resources(&bindings);
/// pass.set_uniform("turn", [[0.0, 1.0], [-1.0, 0.0]]).dispatch(1, 1, 1)?;
/// drop(pass);
/// let turned = frame.read_back_buffer::<f32>(&point, ..)?;
/// frame.end()?;
/// assert_eq!(turned.wait()?, [-1.0, 3.0]);
/// # Ok::<(), rhi::Error>(())
/// ```
pub trait UniformValue {
    /// Calls `visit` with each number of the value, in order.
    fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar));
}

macro_rules! scalar_values {
    ($($ty:ty),*) => {$(
        impl UniformValue for $ty {
            fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar)) {
                visit((*self).into());
            }
        }
    )*};
}

scalar_values!(bool, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, Scalar);

impl<T: UniformValue> UniformValue for [T] {
    fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar)) {
        for element in self {
            element.for_each_scalar(visit);
        }
    }
}

impl<T: UniformValue, const N: usize> UniformValue for [T; N] {
    fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar)) {
        self[..].for_each_scalar(visit);
    }
}

impl<T: UniformValue + ?Sized> UniformValue for &T {
    fn for_each_scalar(&self, visit: &mut dyn FnMut(Scalar)) {
        (**self).for_each_scalar(visit);
    }
}
