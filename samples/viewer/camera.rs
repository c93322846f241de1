//! A camera that orbits the origin.

use glam::{Mat4, Vec2, Vec3};
use winit::event::{MouseButton, MouseScrollDelta, WindowEvent};

const RADIANS_PER_PIXEL: f32 = 0.005;
const PIXELS_PER_LINE: f32 = 40.0;

pub struct Camera {
    yaw: f32,
    pitch: f32,
    distance: f32,
    cursor: Vec2,
    is_dragged: bool,
}

impl Default for Camera {
    fn default() -> Self {
        Self {
            yaw: 0.45,
            pitch: 0.3,
            distance: 3.1,
            cursor: Vec2::ZERO,
            is_dragged: false,
        }
    }
}

impl Camera {
    pub fn follow(&mut self, event: &WindowEvent) {
        match *event {
            WindowEvent::MouseInput {
                state,
                button: MouseButton::Left,
                ..
            } => self.is_dragged = state.is_pressed(),
            WindowEvent::CursorMoved { position, .. } => {
                let cursor = Vec2::new(position.x as f32, position.y as f32);
                if self.is_dragged {
                    let turn = (cursor - self.cursor) * RADIANS_PER_PIXEL;
                    self.yaw -= turn.x;
                    self.pitch = (self.pitch + turn.y).clamp(-1.5, 1.5);
                }
                self.cursor = cursor;
            }
            WindowEvent::MouseWheel { delta, .. } => {
                let lines = match delta {
                    MouseScrollDelta::LineDelta(_, lines) => lines,
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y as f32 / PIXELS_PER_LINE,
                };
                self.distance = (self.distance * 0.9f32.powf(lines)).clamp(0.1, 20.0);
            }
            _ => {}
        }
    }

    pub fn position(&self) -> Vec3 {
        let around = Vec3::new(self.yaw.sin(), 0.0, self.yaw.cos());
        self.distance * (around * self.pitch.cos() + Vec3::Y * self.pitch.sin())
    }

    pub fn world_to_clip(&self, aspect: f32) -> Mat4 {
        let projection = Mat4::perspective_rh(0.7, aspect, 0.02, 50.0);
        projection * Mat4::look_at_rh(self.position(), Vec3::ZERO, Vec3::Y)
    }
}
