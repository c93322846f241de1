// The functions of lib.rs, which describes them. They belong to this sample.
#pragma once
#include <cstdint>

struct Device;
struct Effect;

struct VulkanHandles {
    uint64_t instance, physicalDevice, device;
    uint32_t queueFamily;
};

extern "C" {
Device *device_open_vulkan(VulkanHandles *handles);
Device *device_adopt_gl(const void *(*loader)(const char *));
void device_free(Device *device);

Effect *effect_new(const Device *device, uint64_t renderPass);
void effect_render(Effect *effect, uint64_t texture, uint32_t width, uint32_t height, float seconds, uint64_t commands);
void effect_draw_overlay(Effect *effect, uint64_t commands, uint32_t width, uint32_t height);
void effect_submitted(Effect *effect);
void effect_free(Effect *effect);
}
