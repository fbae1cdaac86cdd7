# Against an installed batchsolve:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.22)
project(batchsolve_examples LANGUAGES C)

if(TARGET bsv_flags) # as a part of batchsolve's own build
  link_libraries(bsv_flags)
else()
  find_package(batchsolve 0.1 REQUIRED)
endif()
link_libraries(batchsolve::batchsolve m)

add_executable(sparse_plan sparse_plan.c)
add_library(normal_densities STATIC stan/normal_densities.c)

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cudart_static)
  foreach(name eigh_gpu graph_replay)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} CUDA::cudart_static)
  endforeach()
else()
  message(STATUS "eigh_gpu and graph_replay are left out, as no CUDA toolkit was found")
endif()
