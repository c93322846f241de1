//! egui's widgets, with the device's features and the GPU's time for each pass.

use rhi::{Acquired, Feature, Options, PassTime, Query, Rhi, Swapchain, SwapchainDesc};
use rhi_egui::v0_38::{Painter, Screen};
use rhi_samples::Outcome;
use rhi_samples::window::{self, App, Arguments};
use std::collections::VecDeque;
use std::sync::Arc;
use winit::event::WindowEvent;
use winit::window::Window;

struct Demo {
    window: Arc<Window>,
    input: egui_winit::State,
    swapchain: Swapchain,
    painter: Painter,
    timings: VecDeque<Query<Vec<PassTime>>>,
    panel: Panel,
}

struct Panel {
    rhi: Rhi,
    times: Vec<PassTime>,
    background: [f32; 3],
    filter: String,
    shows_missing: bool,
}

fn main() -> std::process::ExitCode {
    let arguments: Arguments = clap::Parser::parse();
    window::run("rhi: egui", &arguments, |window| {
        Demo::new(arguments.options(&window), window)
    })
}

impl Demo {
    fn new(options: Options, window: Arc<Window>) -> Outcome<Self> {
        let (rhi, size) = (rhi::open_with(options)?, window.inner_size());
        let swapchain =
            rhi.new_swapchain(SwapchainDesc::new(window.clone(), size.width, size.height))?;
        let largest = Some(rhi.limits().max_texture_size as usize);
        let input = egui_winit::State::new(
            Default::default(),
            egui::ViewportId::ROOT,
            &window,
            None,
            None,
            largest,
        );
        let painter = Painter::new(&rhi, &swapchain)?;
        let panel = Panel {
            rhi,
            times: Vec::new(),
            background: [0.1, 0.2, 0.3],
            filter: String::new(),
            shows_missing: true,
        };
        Ok(Self {
            window,
            input,
            swapchain,
            painter,
            timings: VecDeque::new(),
            panel,
        })
    }
}

impl App for Demo {
    fn event(&mut self, event: &WindowEvent) {
        _ = self.input.on_window_event(&self.window, event);
    }

    fn draw(&mut self, [width, height]: [u32; 2]) -> Outcome {
        while let Some(timing) = self
            .timings
            .pop_front_if(|timing| timing.is_ready() != Ok(false))
        {
            self.panel.times = timing.wait()?;
        }
        let context = self.input.egui_ctx().clone();
        let mut output = context.run_ui(self.input.take_egui_input(&self.window), |ui| {
            self.panel.show(ui.ctx())
        });
        self.input
            .handle_platform_output(&self.window, output.platform_output);
        let primitives = context.tessellate(output.shapes, output.pixels_per_point);

        self.swapchain.resize(width, height);
        let mut frame = self.panel.rhi.begin_frame()?;
        if self.panel.rhi.has(Feature::Timestamps) {
            self.timings.push_back(frame.time_passes()?);
        }
        let screen = Screen::new([width, height], output.pixels_per_point);
        self.painter
            .prepare(&mut frame, &mut output.textures_delta, &primitives, screen)?;
        if let Acquired::Ready(backbuffer) = frame.acquire(&self.swapchain)? {
            let [red, green, blue] = self.panel.background.map(f64::from);
            let mut pass = frame.render_pass(
                &backbuffer
                    .render_target([red, green, blue, 1.0])
                    .label("egui"),
            )?;
            let size = [backbuffer.texture().width(), backbuffer.texture().height()];
            self.painter.paint(
                &mut pass,
                &primitives,
                Screen::new(size, output.pixels_per_point),
            )?;
        }

        frame.submit()?;
        Ok(())
    }
}

impl Panel {
    fn show(&mut self, context: &egui::Context) {
        egui::Window::new("Device")
            .default_pos([20.0, 20.0])
            .show(context, |ui| {
                let (adapter, statistics) = (self.rhi.adapter(), self.rhi.statistics());
                ui.heading(&adapter.name);
                ui.label(format!("{}: {}", adapter.backend, adapter.driver));
                ui.label(format!(
                    "{} native objects, {} KiB of buffers",
                    statistics.native_objects,
                    statistics.buffer_bytes >> 10
                ));
                ui.separator();
                for PassTime {
                    label, duration, ..
                } in &self.times
                {
                    ui.monospace(format!("pass \"{label}\": {duration:.1?}"));
                }
                for (channel, name) in self.background.iter_mut().zip(["red", "green", "blue"]) {
                    ui.add(egui::Slider::new(channel, 0.0..=1.0).text(name));
                }
            });
        egui::Window::new("Features")
            .default_pos([480.0, 20.0])
            .show(context, |ui| {
                ui.add(egui::TextEdit::singleline(&mut self.filter).hint_text("filter"));
                ui.checkbox(&mut self.shows_missing, "show what is missing");
                egui::ScrollArea::vertical()
                    .auto_shrink(false)
                    .show(ui, |ui| {
                        for &feature in Feature::ALL
                            .iter()
                            .filter(|feature| feature.name().contains(&self.filter))
                        {
                            if self.rhi.has(feature) {
                                ui.colored_label(egui::Color32::LIGHT_GREEN, feature.name());
                            } else if self.shows_missing {
                                ui.label(egui::RichText::new(feature.name()).strikethrough());
                            }
                        }
                    });
            });
    }
}
