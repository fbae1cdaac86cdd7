add_executable(bench_cpu cpu.c ${PROJECT_SOURCE_DIR}/src/api/calls.c)
target_link_libraries(bench_cpu PRIVATE bsv_flags bsv_api dep::openblas dep::lapacke)
if(NOT BSV_WITH_CUDA)
  return()
endif()

cmake_path(GET CUDA_cusolver_LIBRARY PARENT_PATH vendor_folder)

add_library(bench_harness STATIC harness.c)
target_link_libraries(bench_harness PUBLIC bsv_cuda bsv_api bsv_io)

foreach(name eigh dense enqueue own plan sparse)
  add_executable(bench_${name} ${name}.c)
  target_link_libraries(bench_${name} PRIVATE bench_harness)
  set_target_properties(bench_${name} PROPERTIES BUILD_RPATH ${vendor_folder})
endforeach()
target_link_libraries(bench_dense PRIVATE CUDA::cusolver CUDA::cublas)
add_dependencies(bench_plan batchsolve_cuda)
add_dependencies(bench_enqueue batchsolve_cuda)
