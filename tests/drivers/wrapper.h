// What a Vulkan driver needs in order to stand in front of the one in $WRAPPED_DRIVER.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

// Later versions of the loader's interface have entry points that a wrapper does not pass on.
#define NEWEST_INTERFACE 5

static void *driver_function(const char *name) {
    return dlsym(dlopen(getenv("WRAPPED_DRIVER"), RTLD_NOW), name);
}

VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    if (*version > NEWEST_INTERFACE) {
        *version = NEWEST_INTERFACE;
    }
    VkResult (*negotiate)(uint32_t *) = driver_function(__func__);
    return negotiate(version);
}

// If `name` is the wanted one, keeps the driver's `function` in `original`, and returns the wrapper's own.
#define INTERCEPT(wanted, original)                                             \
    if (function && (!strcmp(name, wanted) || !strcmp(name, wanted "KHR"))) { \
        original = (__typeof__(original))function;                              \
        return (PFN_vkVoidFunction)wrapped_##original;                          \
    }
