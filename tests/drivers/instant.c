// A Vulkan driver whose timeline semaphores reach each value as it is submitted. Without it, RADV on Mesa's stand-in
// for the kernel gives garbage for their values.
#include "wrapper.h"
#include <pthread.h>

#define MAX_SEMAPHORES 4096

static struct {
    VkSemaphore semaphore;
    uint64_t value;
} signals[MAX_SEMAPHORES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static PFN_vkGetDeviceProcAddr find_for_device;
static PFN_vkQueueSubmit2 submit;
static PFN_vkGetSemaphoreCounterValue get_value;
static PFN_vkDestroySemaphore destroy;

// The position of a semaphore's entry, or -1.
static int position_of(VkSemaphore semaphore) {
    for (int index = 0; index < MAX_SEMAPHORES; index++) {
        if (signals[index].semaphore == semaphore) {
            return index;
        }
    }
    return -1;
}

static VkResult wrapped_submit(VkQueue queue, uint32_t count, const VkSubmitInfo2 *infos, VkFence fence) {
    VkResult result = submit(queue, count, infos, fence);
    pthread_mutex_lock(&lock);
    for (const VkSubmitInfo2 *info = infos; info < infos + count; info++) {
        for (uint32_t index = 0; index < info->signalSemaphoreInfoCount; index++) {
            const VkSemaphoreSubmitInfo *signal = &info->pSignalSemaphoreInfos[index];
            int position = position_of(signal->semaphore);
            if (position < 0) {
                position = position_of(VK_NULL_HANDLE);
            }
            if (position < 0) {
                abort();
            }
            signals[position].semaphore = signal->semaphore;
            signals[position].value = signal->value;
        }
    }
    pthread_mutex_unlock(&lock);
    return result;
}

static VkResult wrapped_get_value(VkDevice device, VkSemaphore semaphore, uint64_t *value) {
    pthread_mutex_lock(&lock);
    int position = position_of(semaphore);
    *value = position < 0 ? 0 : signals[position].value;
    pthread_mutex_unlock(&lock);
    return VK_SUCCESS;
}

static void wrapped_destroy(VkDevice device, VkSemaphore semaphore, const VkAllocationCallbacks *allocator) {
    pthread_mutex_lock(&lock);
    int position = position_of(semaphore);
    if (position >= 0) {
        signals[position].semaphore = VK_NULL_HANDLE;
    }
    pthread_mutex_unlock(&lock);
    destroy(device, semaphore, allocator);
}

static PFN_vkVoidFunction wrapped_find_for_device(VkDevice device, const char *name) {
    PFN_vkVoidFunction function = find_for_device(device, name);
    INTERCEPT("vkQueueSubmit2", submit)
    INTERCEPT("vkGetSemaphoreCounterValue", get_value)
    INTERCEPT("vkDestroySemaphore", destroy)
    return function;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    PFN_vkGetInstanceProcAddr find = driver_function(__func__);
    PFN_vkVoidFunction function = find(instance, name);
    INTERCEPT("vkGetDeviceProcAddr", find_for_device)
    return function;
}
