//! Push constants, which are plain uniforms here: one for each scalar, vector or matrix in the
//! block.
//!
//! The `glUniform…v` function for each is looked up when the pipeline is made, so that setting it
//! for a draw takes one indirect call.

use crate::functions::Functions;
use glow::HasContext;
use rhi_core::shader::{DataType, Numeric, ScalarType};
use rhi_core::{Result, bail};
use rhi_translate::words::MEMBER_NAME;
use std::ffi::c_void;
use std::num::NonZeroUsize;

type VectorSetter = unsafe extern "system" fn(location: i32, count: i32, values: *const c_void);
type MatrixSetter =
    unsafe extern "system" fn(location: i32, count: i32, transpose: u8, values: *const c_void);

/// How the name of a setter ends, for each scalar type that has one.
const SUFFIXES: [(ScalarType, &str); 6] = [
    (ScalarType::Float(32), "fv"),
    (ScalarType::Float(64), "dv"),
    (ScalarType::Int(32), "iv"),
    (ScalarType::Uint(32), "uiv"),
    (ScalarType::Int(64), "i64vARB"),
    (ScalarType::Uint(64), "ui64vARB"),
];

fn setter_name(suffix: &str, columns: u32, rows: u32) -> String {
    if columns == 1 {
        format!("glUniform{rows}{suffix}")
    } else if columns == rows {
        format!("glUniformMatrix{rows}{suffix}")
    } else {
        format!("glUniformMatrix{columns}x{rows}{suffix}")
    }
}

/// Lists the name of every function that sets a uniform.
pub(crate) fn setter_names() -> Vec<String> {
    let mut names = Vec::new();
    for (scalar, suffix) in SUFFIXES {
        names.extend((1..=4).map(|rows| setter_name(suffix, 1, rows)));
        if matches!(scalar, ScalarType::Float(_)) {
            for columns in 2..=4 {
                names.extend((2..=4).map(|rows| setter_name(suffix, columns, rows)));
            }
        }
    }
    names
}

/// Finds the address of the function that sets uniforms of a type.
fn find_setter(gl: &Functions, ty: Numeric) -> Option<NonZeroUsize> {
    let (_, suffix) = SUFFIXES.iter().find(|(scalar, _)| *scalar == ty.scalar)?;
    let name = setter_name(suffix, ty.columns, ty.rows);
    gl.uniform_setters.get(&name).copied()
}

/// One scalar, vector or matrix of a program's push constants.
pub(crate) struct Uniform {
    location: i32,
    /// The index of its first word in the block.
    first_word: usize,
    ty: Numeric,
    /// The address of the `glUniform…v` function for its type.
    setter: NonZeroUsize,
}

/// Collects the uniforms that a linked program has kept of its push constants.
pub(crate) struct UniformFinder<'a> {
    pub gl: &'a Functions,
    pub program: glow::Program,
    pub found: Vec<Uniform>,
}

impl UniformFinder<'_> {
    /// Adds the uniforms of a block, given its name in GLSL.
    pub fn visit_block(&mut self, name: &str, ty: &DataType) -> Result<()> {
        // The baker may have declared it as an array of words. Only one form has locations.
        let word = Numeric::vector(ScalarType::Uint(32), 1);
        for index in 0..ty.size().div_ceil(4) as u32 {
            self.add(&format!("{name}.{MEMBER_NAME}[{index}]"), 4 * index, word)?;
        }
        self.visit(name, 0, ty)
    }

    /// Adds the uniforms within a value, given its name in GLSL and its offset in the block.
    fn visit(&mut self, name: &str, offset: u32, ty: &DataType) -> Result<()> {
        match ty {
            DataType::Struct { members, .. } => {
                for (index, member) in members.iter().enumerate() {
                    // SPIRV-Cross names members by their position.
                    let name = format!("{name}._m{index}");
                    self.visit(&name, offset + member.offset, &member.ty)?;
                }
            }
            DataType::Array {
                element,
                len,
                stride,
                ..
            } => {
                for index in 0..len.unwrap_or(0) {
                    self.visit(
                        &format!("{name}[{index}]"),
                        offset + index * stride,
                        element,
                    )?;
                }
            }
            DataType::Numeric(ty) => self.add(name, offset, *ty)?,
            _ => {}
        }
        Ok(())
    }

    fn add(&mut self, name: &str, offset: u32, ty: Numeric) -> Result<()> {
        // SAFETY: a baseline call, on a linked program.
        let location = unsafe { self.gl.get_uniform_location(self.program, name) };
        let Some(location) = location else {
            // The driver has removed it as unused.
            return Ok(());
        };
        let Some(setter) = find_setter(self.gl, ty) else {
            bail!(Unsupported, "OpenGL has no push constants of type {ty}");
        };
        self.found.push(Uniform {
            location: location.0 as i32,
            first_word: offset as usize / 4,
            ty,
            setter,
        });
        Ok(())
    }
}

impl Uniform {
    /// Sets the uniform in the program that is in use, from the whole block of push constants.
    #[inline]
    pub fn set(&self, block: &[u32]) {
        let words = &block[self.first_word..];
        let words_per_scalar = self.ty.scalar.size() as usize / 4;
        if self.ty.columns == 1 && words_per_scalar == 1 {
            let values = &words[..self.ty.rows as usize];
            // SAFETY: the slice holds one 32-bit scalar for each row.
            unsafe { self.call_setter(values.as_ptr().cast()) };
            return;
        }

        // OpenGL takes columns tightly packed, and 64-bit scalars aligned.
        let mut packed = [0u64; 16];
        let packed_words = bytemuck::cast_slice_mut::<u64, u32>(&mut packed);
        let scalars = packed_words.chunks_exact_mut(words_per_scalar);
        for (scalar, offset) in scalars.zip(self.ty.offsets()) {
            let start = offset as usize / 4;
            scalar.copy_from_slice(&words[start..start + words_per_scalar]);
        }
        // SAFETY: the array is aligned for any scalar, and holds the 16 of the largest type.
        unsafe { self.call_setter(packed.as_ptr().cast()) };
    }

    /// # Safety
    /// `values` has to point to all the scalars of the uniform's type, aligned and tightly packed.
    #[inline(always)]
    unsafe fn call_setter(&self, values: *const c_void) {
        let address = self.setter.get();
        // SAFETY: `find_setter` chose a vector's function for one column and a matrix's for more.
        // Either reads one value of the type, which the caller provides.
        unsafe {
            if self.ty.columns == 1 {
                let setter = std::mem::transmute::<usize, VectorSetter>(address);
                setter(self.location, 1, values);
            } else {
                let setter = std::mem::transmute::<usize, MatrixSetter>(address);
                setter(self.location, 1, glow::FALSE, values);
            }
        }
    }
}
