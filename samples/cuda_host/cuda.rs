//! The few calls of CUDA's driver that the sample makes. What they import lasts until the process ends.

use rhi::native::{ExternalHandle, ExternalMemory};
use rhi_samples::Outcome;
use std::os::fd::IntoRawFd;

const OPAQUE_FD: u32 = 1;
const TIMELINE_SEMAPHORE_FD: u32 = 9;
const DEDICATED: u32 = 1;
const DEFAULT_STREAM: usize = 0;

/// The start of both kinds of description of a handle. A semaphore's has its flags where `size` is.
#[derive(Default)]
#[repr(C)]
struct HandleDesc {
    kind: u32,
    padding: u32,
    descriptor: [i32; 4],
    size: u64,
    flags: u32,
    reserved: [u32; 16],
}

#[derive(Default)]
#[repr(C)]
struct BufferDesc {
    offset: u64,
    size: u64,
    reserved: [u32; 17],
}

#[derive(Default)]
#[repr(C)]
struct SemaphoreParameters {
    value: u64,
    reserved: [u64; 17],
}

/// Calls a function by its name and the types of its arguments, and returns if it fails.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $ty:ty),*)) => {{
        let function = $library.get::<unsafe extern "C" fn($($ty),*) -> i32>(stringify!($name).as_bytes())?;
        let code = function($($argument),*);
        if code != 0 {
            return Err(format!("{} gives error {code}", stringify!($name)).into());
        }
    }};
}

pub struct Guest {
    library: libloading::Library,
    address: u64,
    semaphore: usize,
}

fn handle_desc(kind: u32, handle: ExternalHandle) -> Outcome<HandleDesc> {
    let ExternalHandle::OpaqueFd(descriptor) = handle else {
        return Err("the handle is no descriptor".into());
    };
    // CUDA closes it.
    Ok(HandleDesc {
        kind,
        descriptor: [descriptor.into_raw_fd(), 0, 0, 0],
        ..Default::default()
    })
}

impl Guest {
    pub fn new(memory: ExternalMemory, timeline: ExternalHandle) -> Outcome<Self> {
        let range = BufferDesc {
            size: memory.size,
            ..Default::default()
        };
        let memory_desc = HandleDesc {
            size: memory.size,
            flags: DEDICATED,
            ..handle_desc(OPAQUE_FD, memory.handle)?
        };
        let semaphore_desc = handle_desc(TIMELINE_SEMAPHORE_FD, timeline)?;
        let [mut context, mut imported, mut semaphore] = [0; 3];
        let mut address = 0;
        // SAFETY: these are the signatures and the layouts of `cuda.h`, and each pointer is to a live value.
        unsafe {
            let library = libloading::Library::new("libcuda.so.1")?;
            call!(library, cuInit(0 => u32));
            let mut device = 0;
            loop {
                let mut uuid = [0; 16];
                call!(library, cuDeviceGetUuid_v2(&mut uuid => *mut [u8; 16], device => i32));
                if Some(uuid) == memory.device_uuid {
                    break;
                }
                device += 1;
            }
            call!(library, cuDevicePrimaryCtxRetain(&mut context => *mut usize, device => i32));
            call!(library, cuCtxSetCurrent(context => usize));
            call!(library, cuImportExternalMemory(&mut imported => *mut usize, &memory_desc => *const HandleDesc));
            call!(library, cuExternalMemoryGetMappedBuffer(&mut address => *mut u64, imported => usize, &range => *const BufferDesc));
            call!(library, cuImportExternalSemaphore(&mut semaphore => *mut usize, &semaphore_desc => *const HandleDesc));
            Ok(Self {
                library,
                address,
                semaphore,
            })
        }
    }

    /// Has CUDA wait for `turn`, copy the buffer's first `half` bytes after themselves, and signal the next turn.
    pub fn copy_half(&self, half: u64, turn: u64) -> Outcome {
        let [start, end] = [turn, turn + 1].map(|value| SemaphoreParameters {
            value,
            ..Default::default()
        });
        // SAFETY: as above, and CUDA checks the range of the copy.
        unsafe {
            call!(self.library, cuWaitExternalSemaphoresAsync(&self.semaphore => *const usize, &start => *const SemaphoreParameters, 1 => u32, DEFAULT_STREAM => usize));
            call!(self.library, cuMemcpyDtoDAsync_v2(self.address + half => u64, self.address => u64, half as usize => usize, DEFAULT_STREAM => usize));
            call!(self.library, cuSignalExternalSemaphoresAsync(&self.semaphore => *const usize, &end => *const SemaphoreParameters, 1 => u32, DEFAULT_STREAM => usize));
        }
        Ok(())
    }
}
