/* BSV_ANYWHERE marks an inline function that both host code and kernels may call. */
#pragma once

#if defined(__CUDACC__) || defined(__CUDA__)
#define BSV_ANYWHERE static inline __attribute__((host, device))
#else
#define BSV_ANYWHERE static inline
#endif
