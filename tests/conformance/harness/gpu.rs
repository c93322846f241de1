//! A device under test, with short forms for what most cases do.

use super::{Outcome, Profile};
use bytemuck::Pod;
use rhi::*;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

pub const ANY_USE: BufferUsage = BufferUsage::VERTEX
    .union(BufferUsage::INDEX)
    .union(BufferUsage::UNIFORM)
    .union(BufferUsage::STORAGE)
    .union(BufferUsage::INDIRECT);

/// Opening takes long on real GPUs, so a device serves one case after another.
static IDLE: Mutex<Vec<Gpu>> = Mutex::new(Vec::new());

thread_local! {
    /// wgpu passes native validation to the log, on the thread that made the call.
    static LOGGED: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub struct Gpu {
    rhi: Rhi,
    pub profile: &'static Profile,
    messages: Arc<Mutex<Vec<String>>>,
}

impl std::ops::Deref for Gpu {
    type Target = Rhi;

    fn deref(&self) -> &Rhi {
        &self.rhi
    }
}

pub(super) fn watch_log() {
    struct Errors;
    impl log::Log for Errors {
        fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
            // The core logs only what it also returns.
            !metadata.target().starts_with("rhi_core")
        }
        fn log(&self, record: &log::Record<'_>) {
            let message = record.args().to_string();
            // Wine lacks this part of DXGI, and wgpu does without.
            let is_harmless = message.starts_with("create_factory_media failed");
            if self.enabled(record.metadata()) && !is_harmless {
                LOGGED.with_borrow_mut(|logged| logged.push(message));
            }
        }
        fn flush(&self) {}
    }
    log::set_logger(&Errors).unwrap();
    log::set_max_level(log::LevelFilter::Error);
}

fn reporting(profile: &Profile, messages: &Arc<Mutex<Vec<String>>>) -> Options {
    let sink = messages.clone();
    profile
        .options()
        .on_validation_message(move |message| sink.lock().unwrap().push(message.into()))
}

#[cfg(not(target_family = "wasm"))]
pub(super) fn close_idle() -> std::result::Result<(), String> {
    IDLE.lock().unwrap().drain(..).try_for_each(|gpu| {
        gpu.shutdown();
        gpu.check_silent()
    })
}

impl Gpu {
    pub(super) fn lease(profile: &'static Profile) -> Result<Self> {
        LOGGED.take();
        let idle = IDLE
            .lock()
            .unwrap()
            .extract_if(.., |gpu| gpu.profile.name == profile.name)
            .next();
        idle.map_or_else(|| Self::open(profile), Ok)
    }

    fn open(profile: &'static Profile) -> Result<Self> {
        let messages = Arc::default();
        Ok(Self {
            rhi: open_with(reporting(profile, &messages))?,
            profile,
            messages,
        })
    }

    /// The options of its profile, with validation messages that fail this case.
    pub fn options(&self) -> Options {
        reporting(self.profile, &self.messages)
    }

    pub fn take_messages(&self) -> Vec<String> {
        self.messages
            .lock()
            .unwrap()
            .drain(..)
            .chain(LOGGED.take())
            .collect()
    }

    fn check_silent(&self) -> std::result::Result<(), String> {
        let messages = self.take_messages();
        if messages.is_empty() {
            Ok(())
        } else {
            Err(format!("native validation says: {}", messages.join("\n")))
        }
    }

    pub(super) fn give_back(self) -> std::result::Result<(), String> {
        self.check_silent()
            .map(|()| IDLE.lock().unwrap().push(self))
    }

    /// A new device of the same profile, whose validation messages fail this case too.
    pub fn another(&self) -> Result<Self> {
        self.another_with(|options| options)
    }

    pub fn another_with(&self, change: impl FnOnce(Options) -> Options) -> Result<Self> {
        Ok(self.around(open_with(change(self.options()))?))
    }

    /// A new device with whatever ray tracing the driver has.
    pub fn with_rays(&self) -> Result<Self> {
        self.another_with(|options| {
            options
                .request(Feature::RayQueries)
                .request(Feature::RayTracing)
        })
    }

    /// A new device that also does without some optional parts of its API.
    pub fn another_without(&self, parts: &[&'static str]) -> Result<Self> {
        self.another_with(|mut options| {
            let settings = rhi_core::backend::settings(&mut options);
            settings.hooks.masked.extend(parts);
            options
        })
    }

    /// The same, around a device that was opened elsewhere.
    pub fn around(&self, rhi: Rhi) -> Self {
        Self {
            rhi,
            profile: self.profile,
            messages: self.messages.clone(),
        }
    }

    /// Whether this is a Vulkan device that takes no SPIR-V 1.6.
    pub fn is_before_vulkan_1_3(&self) -> bool {
        let driver = &self.adapter().driver;
        driver.starts_with("Vulkan 1.1") || driver.starts_with("Vulkan 1.2")
    }

    /// Whether this is wgpu on Direct3D 12 or Metal.
    pub fn is_wgpu_without_vulkan(&self) -> bool {
        self.backend() == Backend::Wgpu && !self.adapter().driver.starts_with("wgpu on Vulkan")
    }

    pub fn is_webgl(&self) -> bool {
        self.adapter().driver == "wgpu on WebGL 2"
    }

    pub fn need(&self, feature: Feature) -> Outcome {
        self.features().require(feature, "this case")
    }

    pub fn buffer<T: Pod>(&self, data: &[T]) -> Result<Buffer> {
        self.new_buffer_with(ANY_USE, data)
    }

    pub fn zeros(&self, words: u64) -> Result<Buffer> {
        self.new_buffer(ANY_USE, 4 * words)
    }

    /// A set with these buffers at bindings 0, 1, and so on.
    pub fn set<const N: usize>(&self, buffers: [&Buffer; N]) -> Result<ShaderResourceBindings> {
        self.new_shader_resource_bindings(
            (0..)
                .zip(buffers)
                .map(|(binding, buffer)| Binding::buffer(binding, buffer)),
        )
    }

    pub fn compute(&self, source: &str) -> Result<ComputePipeline> {
        self.new_compute_pipeline(&compute_shader(source))
    }

    /// Records a frame, and waits for it.
    pub fn frame<T>(&self, record: impl FnOnce(&mut Frame) -> Result<T>) -> Result<T> {
        let mut frame = self.begin_offscreen_frame()?;
        let value = record(&mut frame)?;
        frame.end().map(|()| value)
    }

    pub fn dispatch(
        &self,
        pipeline: &ComputePipeline,
        set: &ShaderResourceBindings,
        groups: u32,
    ) -> Outcome {
        self.frame(|frame| {
            frame
                .compute_pass()
                .set_pipeline(pipeline)
                .set_shader_resources(set)
                .dispatch(groups, 1, 1)
        })
    }

    pub fn read<T: Pod>(&self, buffer: &Buffer) -> Result<Vec<T>> {
        self.frame(|frame| frame.read_back_buffer(buffer, ..))?
            .wait()
    }

    pub fn texels<T: Pod>(&self, region: impl Into<TextureRegion>) -> Result<Vec<T>> {
        self.frame(|frame| frame.read_back_texture(region))?.wait()
    }
}

/// Bakes stages once for all backends. A source with no `#version` is 450.
pub(super) fn baked(stages: &[(Stage, &str)]) -> Shader {
    static BAKED: Mutex<BTreeMap<String, Shader>> = Mutex::new(BTreeMap::new());
    let key = format!("{stages:?}");
    if let Some(shader) = BAKED.lock().unwrap().get(&key) {
        return shader.clone();
    }
    let add = |baker: bake::Baker, &(stage, text): &(Stage, &str)| {
        let version = if text.contains("#version") {
            ""
        } else {
            "#version 450\n"
        };
        baker.source(bake::Source::glsl(stage, &format!("{version}{text}")))
    };
    let shader = stages.iter().fold(bake::Baker::new(), add).bake().unwrap();
    BAKED.lock().unwrap().insert(key, shader.clone());
    shader
}

pub fn compute_shader(source: &str) -> Shader {
    baked(&[(Stage::Compute, source)])
}

/// Asserts that a call failed in this way, with a message that holds all of `words`.
#[track_caller]
pub fn fails<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else {
        panic!("it should have failed with {kind:?}")
    };
    assert_eq!(error.kind(), kind, "{error}");
    words.iter().for_each(|word| {
        assert!(
            error.to_string().contains(word),
            "`{word}` is not in: {error}"
        )
    });
}
