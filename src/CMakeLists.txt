# A target for each folder, linked only to what it may use: see docs/architecture.md.

# Every C and CUDA file of `folder` becomes the library bsv_<folder>.
function(bsv_add_layer folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/kernels/*.cu)
  list(FILTER sources EXCLUDE REGEX "/(main|module|calls)\\.c$")
  add_library(bsv_${folder} STATIC ${sources})
  target_link_libraries(bsv_${folder} ${ARGN})
endfunction()

set(csrqr BSV_WITH_CSRQR=$<BOOL:${BSV_WITH_CSRQR}>)
set(version BSV_VERSION="${PROJECT_VERSION}")

find_package(Iconv REQUIRED)
bsv_add_layer(base PUBLIC bsv_flags Threads::Threads m PRIVATE Iconv::Iconv)
target_compile_definitions(bsv_base PRIVATE ${version})

bsv_add_layer(sparse PUBLIC bsv_base PRIVATE dep::klu dep::btf dep::cxsparse)
bsv_add_layer(ops PUBLIC bsv_sparse)

set(cpu_libraries dep::openblas dep::lapacke dep::cxsparse)
bsv_add_layer(cpu PUBLIC bsv_ops PRIVATE ${cpu_libraries} ${CMAKE_DL_LIBS})
file(GLOB typed_sources CONFIGURE_DEPENDS cpu/typed/*.c)
bsv_add_typed_sources(bsv_cpu NAME typed SOURCES ${typed_sources} LINK bsv_ops ${cpu_libraries})

# Exact products and sums must not be contracted.
file(GLOB retry_sources CONFIGURE_DEPENDS cpu/retry/*.c)
bsv_add_typed_sources(bsv_cpu NAME retry DOUBLE_ONLY SOURCES ${retry_sources}
  LINK bsv_ops ${cpu_libraries} OPTIONS -ffp-contract=off)

file(GLOB simd_sources CONFIGURE_DEPENDS cpu/simd/*.c)
function(bsv_add_simd name bytes)
  bsv_add_typed_sources(bsv_cpu NAME ${name} SOURCES ${simd_sources} LINK bsv_ops
    OPTIONS -DBSV_VECTOR_BYTES=${bytes} -ffp-contract=off -fno-math-errno ${ARGN})
endfunction()
bsv_add_simd(portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  bsv_add_simd(avx2 32 -mavx2)
  bsv_add_simd(avx512 64 -mavx512dq -mprefer-vector-width=512)
endif()

bsv_add_layer(api PUBLIC bsv_cpu PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(bsv_api PRIVATE BSV_WITH_CUDA=$<BOOL:${BSV_WITH_CUDA}> ${csrqr}
                           BSV_LIBRARIES_FROM_PROGRAM="${BSV_LIBRARIES_FROM_PROGRAM}")

# Its one file calls the plans, which brings in the rest.
add_library(batchsolve_library SHARED api/calls.c)
target_link_libraries(batchsolve_library PRIVATE bsv_api)
target_include_directories(batchsolve_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(batchsolve_library PRIVATE LINKER:--no-undefined LINKER:--undefined=bsv_status_name
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
set_target_properties(batchsolve_library PROPERTIES OUTPUT_NAME batchsolve EXPORT_NAME batchsolve
  VERSION ${PROJECT_VERSION} SOVERSION 0)
add_library(batchsolve::batchsolve ALIAS batchsolve_library)

# The headers of a parallel HDF5 include MPI's.
bsv_add_layer(io PUBLIC bsv_ops
              PRIVATE HDF5::HDF5 dep::jansson $<$<BOOL:${HDF5_IS_PARALLEL}>:MPI::MPI_C>)
bsv_add_layer(run PUBLIC bsv_api bsv_io dep::jansson PRIVATE MPI::MPI_C)
target_compile_definitions(bsv_run PRIVATE BSV_OPEN_MPI_SYSCONFDIR="${BSV_OPEN_MPI_SYSCONFDIR}")
bsv_add_layer(text PUBLIC bsv_base PRIVATE Iconv::Iconv)
bsv_add_layer(import PUBLIC bsv_io bsv_text)
bsv_add_layer(cli PUBLIC bsv_run bsv_import PRIVATE dep::yaml)

add_executable(batchsolve cli/main.c)
target_link_libraries(batchsolve PRIVATE bsv_cli)

if(BSV_WITH_CUDA)
  bsv_add_layer(cuda PUBLIC bsv_ops CUDA::cudart_static PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(bsv_cuda PUBLIC ${csrqr})

  add_library(batchsolve_cuda SHARED cuda/module.c) # with a name that finds it once it is loaded
  list(JOIN CMAKE_CUDA_ARCHITECTURES "," architectures)
  target_compile_definitions(batchsolve_cuda PRIVATE ${version} BSV_ARCHITECTURES="${architectures}")
  target_link_libraries(batchsolve_cuda PRIVATE bsv_cuda)
  target_link_options(batchsolve_cuda PRIVATE
    LINKER:--no-undefined LINKER:--exclude-libs,ALL LINKER:--as-needed)
  # cuSOLVER and cuBLAS are opened by name at run time.
  cmake_path(GET CUDA_cusolver_LIBRARY PARENT_PATH vendor_folder)
  set_target_properties(batchsolve_cuda PROPERTIES BUILD_RPATH ${vendor_folder} INSTALL_RPATH ${vendor_folder})
  add_dependencies(batchsolve batchsolve_cuda)
  add_dependencies(batchsolve_library batchsolve_cuda)
endif()
