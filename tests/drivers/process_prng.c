// Wine 8 lacks bcryptprimitives.dll, without which a Rust program exits at once.
#include <stddef.h>

char SystemFunction036(void *bytes, unsigned size);

__declspec(dllexport) int ProcessPrng(void *bytes, size_t size) {
    return SystemFunction036(bytes, size);
}
