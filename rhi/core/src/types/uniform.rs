//! The values that loose uniforms take.

use rhi_shader::Scalar;

/// A value for a loose uniform: a number, or an array or slice of values. Matrices go column by
/// column.
pub trait UniformValue {
    /// Calls `visit` with each number, in order.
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
