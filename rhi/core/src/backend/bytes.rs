//! Copies by the CPU, to and from mapped memory.

/// Copies of this size would push all else out of the caches.
#[cfg(target_arch = "x86_64")]
const UNCACHED_COPY: usize = 2 << 20;

/// Copies bytes, past the caches if there are many: that saves reading the destination first.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
pub unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    if len >= UNCACHED_COPY {
        const LINE: usize = 64;
        let head = to.align_offset(LINE);
        let tail = head + (len - head) / LINE * LINE;
        // SAFETY: every access is within `len`, which holds many lines. The streamed stores are aligned, and the
        // fence ends them.
        unsafe {
            std::ptr::copy_nonoverlapping(from, to, head);
            // Intrinsics would be as fast, but a hundred times slower in a user's debug build.
            std::arch::asm!(
                "2:",
                "movdqu {a}, [{from} + {at}]",
                "movdqu {b}, [{from} + {at} + 16]",
                "movdqu {c}, [{from} + {at} + 32]",
                "movdqu {d}, [{from} + {at} + 48]",
                "movntdq [{to} + {at}], {a}",
                "movntdq [{to} + {at} + 16], {b}",
                "movntdq [{to} + {at} + 32], {c}",
                "movntdq [{to} + {at} + 48], {d}",
                "add {at}, {line}",
                "cmp {at}, {tail}",
                "jb 2b",
                "sfence",
                from = in(reg) from,
                to = in(reg) to,
                at = inout(reg) head => _,
                tail = in(reg) tail,
                line = const LINE,
                a = out(xmm_reg) _,
                b = out(xmm_reg) _,
                c = out(xmm_reg) _,
                d = out(xmm_reg) _,
                options(nostack),
            );
            std::ptr::copy_nonoverlapping(from.add(tail), to.add(tail), len - tail);
        }
        return;
    }
    // SAFETY: the caller makes the same promise.
    unsafe { std::ptr::copy_nonoverlapping(from, to, len) }
}
