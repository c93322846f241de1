// A Vulkan driver that makes another look like Vulkan 1.1. The validation layer enforces the rest.
//
// It offers only the device extensions that $MASK_EXTENSIONS names. If $MASK_PHONE is set, it also has the least
// features, limits and formats that the specification allows.
#include "wrapper.h"

#define MAX_EXTENSIONS 512

static PFN_vkCreateInstance create_instance;
static PFN_vkEnumerateDeviceExtensionProperties list_extensions;
static PFN_vkGetPhysicalDeviceProperties get_properties;
static PFN_vkGetPhysicalDeviceProperties2 get_properties2;
static PFN_vkGetPhysicalDeviceFeatures get_features;
static PFN_vkGetPhysicalDeviceFeatures2 get_features2;
static PFN_vkGetPhysicalDeviceFormatProperties get_format;
static PFN_vkGetPhysicalDeviceFormatProperties2 get_format2;

static int is_phone(void) {
    return getenv("MASK_PHONE") != NULL;
}

static void lower(uint32_t *limit, uint32_t least) {
    if (*limit > least) {
        *limit = least;
    }
}

static void mask_properties(VkPhysicalDeviceProperties *properties) {
    properties->apiVersion = VK_API_VERSION_1_1;
    if (!is_phone()) {
        return;
    }
    VkPhysicalDeviceLimits *limits = &properties->limits;
    lower(&limits->maxImageDimension1D, 4096);
    lower(&limits->maxImageDimension2D, 4096);
    lower(&limits->maxImageDimension3D, 256);
    lower(&limits->maxImageDimensionCube, 4096);
    lower(&limits->maxImageArrayLayers, 256);
    lower(&limits->maxFramebufferWidth, 4096);
    lower(&limits->maxFramebufferHeight, 4096);
    lower(&limits->maxUniformBufferRange, 16384);
    lower(&limits->maxStorageBufferRange, 1 << 27);
    lower(&limits->maxPushConstantsSize, 128);
    lower(&limits->maxBoundDescriptorSets, 4);
    lower(&limits->maxPerStageDescriptorSamplers, 16);
    lower(&limits->maxPerStageDescriptorSampledImages, 16);
    lower(&limits->maxPerStageDescriptorUniformBuffers, 12);
    lower(&limits->maxPerStageDescriptorStorageBuffers, 4);
    lower(&limits->maxPerStageDescriptorStorageImages, 4);
    lower(&limits->maxDescriptorSetUniformBuffersDynamic, 8);
    lower(&limits->maxDescriptorSetStorageBuffersDynamic, 4);
    lower(&limits->maxVertexInputAttributes, 16);
    lower(&limits->maxVertexInputBindings, 16);
    lower(&limits->maxVertexOutputComponents, 64);
    lower(&limits->maxFragmentInputComponents, 64);
    lower(&limits->maxColorAttachments, 4);
    lower(&limits->maxFragmentOutputAttachments, 4);
    lower(&limits->maxComputeSharedMemorySize, 16384);
    lower(&limits->maxComputeWorkGroupInvocations, 128);
    lower(&limits->maxComputeWorkGroupSize[0], 128);
    lower(&limits->maxComputeWorkGroupSize[1], 128);
    lower(&limits->maxComputeWorkGroupSize[2], 64);
    lower(&limits->maxDrawIndirectCount, 1);
    limits->minUniformBufferOffsetAlignment = 256;
    limits->minStorageBufferOffsetAlignment = 256;
}

// Keeps what Android's baseline profile of 2021 asks for.
static void mask_features(VkPhysicalDeviceFeatures *features) {
    if (!is_phone()) {
        return;
    }
    *features = (VkPhysicalDeviceFeatures){
        .robustBufferAccess = features->robustBufferAccess,
        .fullDrawIndexUint32 = features->fullDrawIndexUint32,
        .imageCubeArray = features->imageCubeArray,
        .independentBlend = features->independentBlend,
        .sampleRateShading = features->sampleRateShading,
        .depthBiasClamp = features->depthBiasClamp,
        .fragmentStoresAndAtomics = features->fragmentStoresAndAtomics,
        .shaderSampledImageArrayDynamicIndexing = features->shaderSampledImageArrayDynamicIndexing,
        .shaderStorageImageArrayDynamicIndexing = features->shaderStorageImageArrayDynamicIndexing,
        .shaderUniformBufferArrayDynamicIndexing = features->shaderUniformBufferArrayDynamicIndexing,
        .textureCompressionETC2 = features->textureCompressionETC2,
        .textureCompressionASTC_LDR = features->textureCompressionASTC_LDR,
    };
}

static void mask_format(VkFormat format, VkFormatProperties *properties) {
    if (!is_phone()) {
        return;
    }
    int is_bc = format >= VK_FORMAT_BC1_RGB_UNORM_BLOCK && format <= VK_FORMAT_BC7_SRGB_BLOCK;
    int is_wide_float = format == VK_FORMAT_R32_SFLOAT || format == VK_FORMAT_R32G32_SFLOAT ||
                        format == VK_FORMAT_R32G32B32A32_SFLOAT;
    // A device needs only one of the two formats with stencil.
    if (is_bc || format == VK_FORMAT_D24_UNORM_S8_UINT || format == VK_FORMAT_X8_D24_UNORM_PACK32) {
        *properties = (VkFormatProperties){0};
    } else if (is_wide_float) {
        properties->optimalTilingFeatures &=
            ~(VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT | VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BLEND_BIT);
    }
}

// The driver then withholds the functions of later versions.
static VkResult wrapped_create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
                                        VkInstance *instance) {
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo masked = *info;
    masked.pApplicationInfo = &application;
    return create_instance(&masked, allocator, instance);
}

static int is_offered(const char *extension) {
    size_t length = strlen(extension);
    for (const char *at = getenv("MASK_EXTENSIONS"); (at = strstr(at, extension)); at += length) {
        if (at[length] == ' ' || at[length] == '\0') {
            return 1;
        }
    }
    return 0;
}

static VkResult wrapped_list_extensions(VkPhysicalDevice device, const char *layer, uint32_t *count,
                                        VkExtensionProperties *extensions) {
    VkExtensionProperties all[MAX_EXTENSIONS];
    uint32_t total = MAX_EXTENSIONS;
    list_extensions(device, layer, &total, all);
    uint32_t listed = 0;
    for (uint32_t index = 0; index < total; index++) {
        if (!is_offered(all[index].extensionName)) {
            continue;
        }
        if (extensions && listed == *count) {
            return VK_INCOMPLETE;
        }
        if (extensions) {
            extensions[listed] = all[index];
        }
        listed++;
    }
    *count = listed;
    return VK_SUCCESS;
}

static void wrapped_get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    get_properties(device, properties);
    mask_properties(properties);
}

static void wrapped_get_properties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties) {
    get_properties2(device, properties);
    mask_properties(&properties->properties);
}

static void wrapped_get_features(VkPhysicalDevice device, VkPhysicalDeviceFeatures *features) {
    get_features(device, features);
    mask_features(features);
}

static void wrapped_get_features2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *features) {
    get_features2(device, features);
    mask_features(&features->features);
}

static void wrapped_get_format(VkPhysicalDevice device, VkFormat format, VkFormatProperties *properties) {
    get_format(device, format, properties);
    mask_format(format, properties);
}

static void wrapped_get_format2(VkPhysicalDevice device, VkFormat format, VkFormatProperties2 *properties) {
    get_format2(device, format, properties);
    mask_format(format, &properties->formatProperties);
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    PFN_vkGetInstanceProcAddr find = driver_function(__func__);
    PFN_vkVoidFunction function = find(instance, name);
    INTERCEPT("vkCreateInstance", create_instance)
    INTERCEPT("vkEnumerateDeviceExtensionProperties", list_extensions)
    INTERCEPT("vkGetPhysicalDeviceProperties", get_properties)
    INTERCEPT("vkGetPhysicalDeviceProperties2", get_properties2)
    INTERCEPT("vkGetPhysicalDeviceFeatures", get_features)
    INTERCEPT("vkGetPhysicalDeviceFeatures2", get_features2)
    INTERCEPT("vkGetPhysicalDeviceFormatProperties", get_format)
    INTERCEPT("vkGetPhysicalDeviceFormatProperties2", get_format2)
    return function;
}
