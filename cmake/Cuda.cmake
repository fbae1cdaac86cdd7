# Sets BSV_WITH_CUDA and, if it is true, enables the language.

set(BSV_WITH_CUDA FALSE)
if(NOT BSV_CUDA)
  message(STATUS "batchsolve: building for the CPU only, as BSV_CUDA is off")
  return()
endif()

find_package(CUDAToolkit QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  set(reason "no CUDA toolkit was found")
elseif(CUDAToolkit_VERSION_MAJOR LESS 12)
  set(reason "CUDA ${CUDAToolkit_VERSION} is too old")
elseif(NOT TARGET CUDA::cusolver OR NOT TARGET CUDA::cublas)
  set(reason "the CUDA toolkit lacks cuSOLVER or cuBLAS")
endif()
if(DEFINED reason)
  set(remedy "For GPUs, put the nvcc of a full CUDA 12 or 13 toolkit on the PATH.")
  if(NOT BSV_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "BSV_CUDA is on, but ${reason}. ${remedy}")
  endif()
  message(STATUS "batchsolve: building for the CPU only, as ${reason}. ${remedy}")
  return()
endif()

# The GPUs of this machine. Without any, as on a login node: A100 and H100, which also serves the
# other GPUs of their generations, and PTX for later ones.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities RESULT_VARIABLE failed ERROR_QUIET)
  string(REPLACE "." "" capabilities "${capabilities}")
  string(REGEX MATCHALL "[0-9]+" architectures "${capabilities}")
  if(failed OR NOT architectures)
    set(architectures 80-real 90)
  endif()
  list(REMOVE_DUPLICATES architectures)
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "GPU architectures to build for")
endif()

if(NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)
set(BSV_WITH_CUDA TRUE)
message(STATUS "batchsolve: building with CUDA ${CUDAToolkit_VERSION} for the architectures "
               "${CMAKE_CUDA_ARCHITECTURES}")

# cuSOLVER's batched sparse QR is deprecated. Without it only the GPU method `qr` is missing.
include(CheckCSourceCompiles)
function(bsv_check_csrqr)
  set(CMAKE_REQUIRED_INCLUDES ${CUDAToolkit_INCLUDE_DIRS})
  check_c_source_compiles("#include <cusolverSp.h>
    int main(void) { return sizeof &cusolverSpDcsrqrsvBatched == 0; }" BSV_WITH_CSRQR)
endfunction()
bsv_check_csrqr()
