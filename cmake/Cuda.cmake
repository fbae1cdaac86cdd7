# Sets BSV_WITH_CUDA and, if it is true, enables the language.

set(BSV_WITH_CUDA FALSE)
if(NOT BSV_CUDA)
  message(STATUS "batchsolve: building for the CPU only, as BSV_CUDA is off")
  return()
endif()

# In a macro, `return` leaves this file. A toolkit that is there but unusable deserves a warning.
macro(bsv_without_cuda level reason)
  string(CONCAT remedy "For GPUs, load the module of a full CUDA 12 or 13 toolkit and of a compiler "
                "that it supports, or with no root take both from conda-forge by environment.yml. "
                "Then remove the build folder and build again.")
  if(NOT BSV_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "BSV_CUDA is on, but ${reason}. ${remedy}")
  endif()
  message(${level} "batchsolve: building for the CPU only, as ${reason}. ${remedy}")
  return()
endmacro()

find_program(BSV_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc
             HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT
             PATHS ENV CUDA_HOME ENV CUDA_PATH ENV CUDA_ROOT /usr/local/cuda PATH_SUFFIXES bin)
if(NOT BSV_NVCC)
  bsv_without_cuda(STATUS "no CUDA toolkit was found")
endif()
execute_process(COMMAND ${BSV_NVCC} --version OUTPUT_VARIABLE banner ERROR_QUIET)
if(NOT banner MATCHES "release ([0-9]+\\.[0-9]+)")
  bsv_without_cuda(WARNING "${BSV_NVCC} does not run")
endif()
set(cuda_version ${CMAKE_MATCH_1})
if(cuda_version VERSION_LESS 12)
  bsv_without_cuda(WARNING "CUDA ${cuda_version} (${BSV_NVCC}) is too old")
endif()

# One trial finds a host compiler that nvcc refuses, and a toolkit that lacks a library's headers.
set(trial ${PROJECT_BINARY_DIR}/CMakeFiles/cuda_trial.cu)
file(WRITE ${trial} "#include <algorithm>\n#include <cublas_v2.h>\n#include <cusolverDn.h>\n")
if(CMAKE_CUDA_HOST_COMPILER)
  set(host_compiler -ccbin ${CMAKE_CUDA_HOST_COMPILER})
elseif(DEFINED ENV{CUDAHOSTCXX})
  set(host_compiler -ccbin $ENV{CUDAHOSTCXX})
endif()
execute_process(COMMAND ${BSV_NVCC} ${host_compiler} -std=c++17 -M ${trial}
                RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
if(failed AND complaint MATCHES "(cublas|cusolver|cusparse)[A-Za-z0-9_]*\\.h")
  bsv_without_cuda(WARNING "CUDA ${cuda_version} (${BSV_NVCC}) is installed without ${CMAKE_MATCH_1}")
elseif(failed)
  string(REGEX MATCH "(error|fatal)[^\n;\"]*" complaint "${complaint}")
  bsv_without_cuda(WARNING "CUDA ${cuda_version} cannot use this C++ compiler (${complaint})")
endif()

# The GPUs of this machine. Without any, as on a login node: every generation from V100 or T4 on that
# the toolkit knows, and PTX for later ones. Code for 80 also serves 86 and 89.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities RESULT_VARIABLE failed ERROR_QUIET)
  string(REPLACE "." "" capabilities "${capabilities}")
  string(REGEX MATCHALL "[0-9]+" architectures "${capabilities}")
  if(failed OR NOT architectures)
    set(architectures 70-real 80-real 90)
    if(cuda_version VERSION_GREATER_EQUAL 12.8)
      list(APPEND architectures 100-real 120-real)
    endif()
    if(cuda_version VERSION_GREATER_EQUAL 13)
      list(TRANSFORM architectures REPLACE 70-real 75-real)
    endif()
    message(STATUS "batchsolve: no GPU is here, so this builds for all the usual ones, which is slow; "
                   "-DCMAKE_CUDA_ARCHITECTURES=90 would build for the H100 alone")
  endif()
  list(REMOVE_DUPLICATES architectures)
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "GPU architectures to build for")
endif()

set(CMAKE_CUDA_COMPILER ${BSV_NVCC})
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)
find_package(CUDAToolkit QUIET)
if(NOT TARGET CUDA::cusolver OR NOT TARGET CUDA::cublas OR NOT TARGET CUDA::cudart_static)
  bsv_without_cuda(WARNING "CUDA ${cuda_version} lacks the libraries of cuSOLVER, cuBLAS or the static runtime")
endif()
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
