/* As libcuda.so.1, this is a driver for CUDA 10.1. */
#define EXPORTED __attribute__((visibility("default")))

EXPORTED int cuInit(unsigned flags);
EXPORTED int cuDriverGetVersion(int *version);

int cuInit(unsigned flags) {
    return (int)flags;
}

int cuDriverGetVersion(int *version) {
    *version = 10010;
    return 0;
}
