//! What a program calls. Each method here hands its work to a layer below, and only frames have state of their own.

mod batch;
mod capture_contents;
mod capturing;
mod compilation;
mod delivery;
mod draw_list;
mod frame;
mod hosted;
mod list;
mod open;
mod open_frame;
mod pass;
mod position;
mod recorder;
mod rhi;
mod sharing;
mod swapchain;
mod ticket;

pub use batch::UpdateBatch;
pub use compilation::Compilation;
pub use delivery::Delivery;
pub use draw_list::DrawList;
pub use frame::Frame;
pub use hosted::HostedFrame;
pub use list::CommandList;
pub use open::{Candidate, open};
pub use pass::{ComputePass, RayTracingPass, RenderPass};
pub use position::{Position, position_of_last};
pub use recorder::Recorder;
pub use rhi::Rhi;
pub use sharing::Semaphore;
pub use swapchain::{Acquired, Backbuffer, Swapchain, SwapchainDesc};
pub use ticket::{Completion, Query, Readback};
