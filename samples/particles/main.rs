//! 100,000 particles in a window, moved by compute and drawn indirectly, with no barrier written.

mod swarm;

use rhi::{Feature, SwapchainDesc};
use rhi_samples::Outcome;
use rhi_samples::window::{self, App, Arguments};
use swarm::Swarm;

fn main() -> std::process::ExitCode {
    let arguments: Arguments = clap::Parser::parse();
    window::run("rhi: particles", &arguments, |window| {
        let rhi = rhi::open_with(arguments.options(&window).require(Feature::Compute))?;
        let size = window.inner_size();
        let swapchain = rhi.new_swapchain(SwapchainDesc::new(window, size.width, size.height))?;
        Ok(Swarm::new(rhi, swapchain)?)
    })
}

impl App for Swarm {
    fn draw(&mut self, size: [u32; 2]) -> Outcome {
        Ok(self.advance(size)?)
    }
}
