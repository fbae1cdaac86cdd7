cmake_path(GET CUDA_cusolver_LIBRARY PARENT_PATH vendor_folder)

add_library(bench_harness STATIC harness.c)
target_link_libraries(bench_harness PUBLIC bsv_cuda bsv_api bsv_io)

foreach(name eigh dense own sparse)
  add_executable(bench_${name} ${name}.c)
  target_link_libraries(bench_${name} PRIVATE bench_harness)
  set_target_properties(bench_${name} PROPERTIES BUILD_RPATH ${vendor_folder})
endforeach()
target_link_libraries(bench_dense PRIVATE CUDA::cusolver CUDA::cublas)
