//! Push constants, which are plain uniforms here: one for each scalar, vector or matrix in the block.

use crate::functions::Functions;
use glow::HasContext;
use rhi_core::shader::{DataType, Numeric, ScalarType};
use rhi_core::{Result, error};
use std::ffi::c_void;

type SetVector = unsafe extern "system" fn(i32, i32, *const c_void);
type SetMatrix = unsafe extern "system" fn(i32, i32, u8, *const c_void);

const SUFFIXES: [(ScalarType, &str); 6] = [
    (ScalarType::Float(32), "fv"),
    (ScalarType::Float(64), "dv"),
    (ScalarType::Int(32), "iv"),
    (ScalarType::Uint(32), "uiv"),
    (ScalarType::Int(64), "i64vARB"),
    (ScalarType::Uint(64), "ui64vARB"),
];

fn setter_name(suffix: &str, columns: u32, rows: u32) -> String {
    match columns {
        1 => format!("glUniform{rows}{suffix}"),
        _ if columns == rows => format!("glUniformMatrix{rows}{suffix}"),
        _ => format!("glUniformMatrix{columns}x{rows}{suffix}"),
    }
}

/// The name of every function that sets a uniform.
pub(crate) fn setter_names() -> impl Iterator<Item = String> {
    SUFFIXES.into_iter().flat_map(|(scalar, suffix)| {
        let columns = if matches!(scalar, ScalarType::Float(_)) {
            4
        } else {
            1
        };
        (1..=columns).flat_map(move |columns| {
            (columns.min(2)..=4).map(move |rows| setter_name(suffix, columns, rows))
        })
    })
}

pub(crate) struct Uniform {
    location: i32,
    /// The index of its first word in the block.
    word: usize,
    ty: Numeric,
    setter: usize,
}

/// Adds the uniforms that the program kept of a value with this name and offset.
pub(crate) fn find(
    gl: &Functions,
    program: glow::Program,
    name: &str,
    offset: u32,
    ty: &DataType,
    found: &mut Vec<Uniform>,
) -> Result<()> {
    match ty {
        DataType::Struct { members, .. } => (0..).zip(members).try_for_each(|(n, member)| {
            find(
                gl,
                program,
                &format!("{name}._m{n}"),
                offset + member.offset,
                &member.ty,
                found,
            )
        }),
        DataType::Array {
            element,
            len,
            stride,
            ..
        } => (0..len.unwrap_or(0)).try_for_each(|n| {
            find(
                gl,
                program,
                &format!("{name}[{n}]"),
                offset + n * stride,
                element,
                found,
            )
        }),
        &DataType::Numeric(ty) => {
            // SAFETY: the contract.
            let Some(location) = (unsafe { gl.get_uniform_location(program, name) }) else {
                return Ok(());
            };
            let suffix = SUFFIXES.iter().find(|(scalar, _)| *scalar == ty.scalar);
            let setter = suffix.and_then(|(_, suffix)| {
                gl.uniform_setters
                    .get(&setter_name(suffix, ty.columns, ty.rows))
            });
            let setter = setter
                .filter(|&&address| address != 0)
                .ok_or_else(|| error!(Unsupported, "OpenGL has no push constants of type {ty}"))?;
            found.push(Uniform {
                location: location.0 as i32,
                word: offset as usize / 4,
                ty,
                setter: *setter,
            });
            Ok(())
        }
        _ => Ok(()),
    }
}

impl Uniform {
    /// Sets it in the program that is in use.
    #[inline]
    pub fn set(&self, block: &[u32]) {
        let (words, width) = (&block[self.word..], self.ty.scalar.size() as usize / 4);
        if self.ty.columns == 1 && width == 1 {
            let values = &words[..self.ty.rows as usize];
            // SAFETY: the setter is the one for this type, and reads that many values.
            return unsafe {
                std::mem::transmute::<usize, SetVector>(self.setter)(
                    self.location,
                    1,
                    values.as_ptr().cast(),
                )
            };
        }
        // Columns have to be tightly packed, and doubles aligned.
        let mut packed = [0u64; 16];
        for (scalar, offset) in bytemuck::cast_slice_mut::<u64, u32>(&mut packed)
            .chunks_exact_mut(width)
            .zip(self.ty.offsets())
        {
            scalar.copy_from_slice(&words[offset as usize / 4..][..width]);
        }
        // SAFETY: as above; the largest type has 16 values.
        unsafe {
            match self.ty.columns {
                1 => std::mem::transmute::<usize, SetVector>(self.setter)(
                    self.location,
                    1,
                    packed.as_ptr().cast(),
                ),
                _ => std::mem::transmute::<usize, SetMatrix>(self.setter)(
                    self.location,
                    1,
                    0,
                    packed.as_ptr().cast(),
                ),
            }
        }
    }
}
