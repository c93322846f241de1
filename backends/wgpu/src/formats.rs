//! What the device can do with each format.

use crate::convert;
use crate::driver::Wgpu;
use rhi_core::backend::{Channel, FormatInfo, Supported};
use rhi_core::{FormatUses, TextureFormat};
use std::panic::{AssertUnwindSafe, catch_unwind};
use wgpu::{Features as NativeFeatures, TextureFormatFeatureFlags as FormatFlags, TextureUsages};

impl Wgpu {
    /// Works out what the device can do with a format.
    pub(crate) fn query_format_support(&self, format: TextureFormat) -> Supported {
        let native_format = convert::format(format);
        if !self.features.contains(native_format.required_features()) {
            return Supported::default();
        }
        let is_adapter_specific = self
            .features
            .contains(NativeFeatures::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES);
        let offered = if is_adapter_specific {
            // On Direct3D 12, wgpu panics where the driver does not know a format, as Wine's may not.
            let query =
                AssertUnwindSafe(|| self.adapter.get_texture_format_features(native_format));
            let Ok(offered) = catch_unwind(query) else {
                return Supported::default();
            };
            offered
        } else {
            native_format.guaranteed_format_features(self.features)
        };
        let supported = Supported {
            uses: self.format_uses(format, &offered),
            sample_counts: sample_counts(format, offered.flags),
        };
        #[cfg(target_family = "wasm")]
        let supported = self.browser.restrict_format(format, supported);
        supported
    }

    /// Translates the uses that wgpu offers for a format.
    fn format_uses(
        &self,
        format: TextureFormat,
        offered: &wgpu::TextureFormatFeatures,
    ) -> FormatUses {
        let usages = offered.allowed_usages;
        let flags = offered.flags;
        let sample_type = convert::format(format).sample_type(None, Some(self.features));
        let is_filterable = flags.contains(FormatFlags::FILTERABLE)
            && sample_type == Some(wgpu::TextureSampleType::Float { filterable: true });

        let mut uses = FormatUses::COPY;
        if usages.contains(TextureUsages::TEXTURE_BINDING) {
            uses |= FormatUses::SAMPLED;
        }
        if is_filterable {
            uses |= FormatUses::FILTER;
        }
        if usages.contains(TextureUsages::STORAGE_BINDING) {
            if flags.contains(FormatFlags::STORAGE_READ_ONLY | FormatFlags::STORAGE_WRITE_ONLY) {
                uses |= FormatUses::STORAGE;
            }
            if flags.contains(FormatFlags::STORAGE_READ_WRITE) {
                uses |= FormatUses::STORAGE_READ_WRITE;
            }
        }
        if usages.contains(TextureUsages::RENDER_ATTACHMENT) {
            uses |= FormatUses::RENDER_TARGET;
            if flags.contains(FormatFlags::BLENDABLE) {
                uses |= FormatUses::BLEND;
            }
            if is_filterable {
                uses |= FormatUses::GENERATE_MIPS;
            }
        }
        // wgpu does not say how it stores 24-bit depth.
        if !matches!(
            format,
            TextureFormat::Depth24 | TextureFormat::Depth24Stencil8
        ) {
            uses |= FormatUses::READBACK;
        }
        uses
    }
}

/// Returns the numbers of samples that a render target of this format can have, as a mask.
fn sample_counts(format: TextureFormat, flags: FormatFlags) -> u32 {
    // A float format that wgpu cannot resolve is not offered with multisampling at all.
    let is_float = FormatInfo::of(format).channel == Channel::Float;
    if is_float && !flags.contains(FormatFlags::MULTISAMPLE_RESOLVE) {
        return 1;
    }
    // The counts are distinct powers of two, so their sum is their mask.
    flags.supported_sample_counts().into_iter().sum()
}
