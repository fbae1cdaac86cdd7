# The layers, and what each may include, are in scripts/check_layers.py.

# Every C file of `folder` becomes the library bsv_<folder>.
function(bsv_add_layer folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/(main|calls)\\.c$")
  add_library(bsv_${folder} STATIC ${sources})
  target_link_libraries(bsv_${folder} ${ARGN})
endfunction()

set(csrqr BSV_WITH_CSRQR=$<BOOL:${BSV_WITH_CSRQR}>)
set(version BSV_VERSION="${PROJECT_VERSION}")

find_package(Iconv REQUIRED)
bsv_add_layer(base PUBLIC bsv_flags Threads::Threads m PRIVATE Iconv::Iconv)
target_compile_definitions(bsv_base PRIVATE ${version})

bsv_add_layer(sparse PUBLIC bsv_base PRIVATE dep::klu dep::btf dep::cxsparse dep::superlu dep::metis)
bsv_add_layer(core PUBLIC bsv_sparse)
bsv_add_layer(stages PUBLIC bsv_core)

# The name of a file in an operation's folder says how it is compiled.
file(GLOB plain_sources CONFIGURE_DEPENDS cpu/*.c linalg/*.c ops/*.c ops/*/op.c)
file(GLOB wide_sources CONFIGURE_DEPENDS linalg/wide/*.c ops/*/retry.c ops/*/verify.c ops/*/wide.c
     ops/*/sparse/*.c)
file(GLOB complex_sources CONFIGURE_DEPENDS linalg/wide/*_z.c ops/*/*_z.c)
list(REMOVE_ITEM wide_sources ${complex_sources})
file(GLOB simd_sources CONFIGURE_DEPENDS ops/*/simd.c)
file(GLOB gpu_sources CONFIGURE_DEPENDS cuda/*.c cuda/*/*.c cuda/*/*.cu linalg/gpu/*.c linalg/gpu/*.cu
     ops/*/gpu*.c ops/*/*.cu module/methods.c)
file(GLOB typed_sources CONFIGURE_DEPENDS cpu/typed/*.c linalg/cpu/*.c ops/*/*.c)
list(REMOVE_ITEM typed_sources ${plain_sources} ${wide_sources} ${complex_sources} ${simd_sources} ${gpu_sources})

# The descriptors, with all code for the CPU.
set(cpu_libraries dep::openblas dep::lapacke dep::cxsparse)
add_library(bsv_ops STATIC ${plain_sources} ${complex_sources})
set_source_files_properties(${complex_sources} PROPERTIES COMPILE_DEFINITIONS "BSV_COMPLEX=1;BSV_DOUBLE=1")
target_link_libraries(bsv_ops PUBLIC bsv_stages PRIVATE ${cpu_libraries} ${CMAKE_DL_LIBS})
target_compile_definitions(bsv_ops PRIVATE ${csrqr})
bsv_add_typed_sources(bsv_ops NAME typed SOURCES ${typed_sources} LINK bsv_core ${cpu_libraries})

# Exact products and sums must not be contracted.
bsv_add_typed_sources(bsv_ops NAME wide DOUBLE_ONLY SOURCES ${wide_sources}
  LINK bsv_core ${cpu_libraries} OPTIONS -ffp-contract=off)

file(GLOB small_sources CONFIGURE_DEPENDS linalg/small/*.c)
function(bsv_add_simd name bytes)
  set(options -DBSV_VECTOR_BYTES=${bytes} -ffp-contract=off -fno-math-errno ${ARGN})
  bsv_add_typed_sources(bsv_ops NAME ${name} SOURCES ${simd_sources} LINK bsv_core OPTIONS ${options})
  # The small decompositions pad their columns to 32 bytes, and have no copy for wider vectors.
  if(bytes LESS_EQUAL 32)
    bsv_add_typed_sources(bsv_ops NAME small_${name} DOUBLE_ONLY SOURCES ${small_sources}
      LINK bsv_core ${cpu_libraries} OPTIONS ${options})
  endif()
endfunction()
bsv_add_simd(portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  bsv_add_simd(avx2 32 -mavx2)
  bsv_add_simd(avx512 64 -mavx512dq -mprefer-vector-width=512)
endif()

bsv_add_layer(api PUBLIC bsv_ops PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(bsv_api PRIVATE BSV_WITH_CUDA=$<BOOL:${BSV_WITH_CUDA}>
                           BSV_LIBRARIES_FROM_PROGRAM="${BSV_LIBRARIES_FROM_PROGRAM}")

if(BSV_WITH_CUDA)
  file(GLOB kernels_by_type CONFIGURE_DEPENDS ops/*/*_by_type.cu)
  list(REMOVE_ITEM gpu_sources ${kernels_by_type})
  add_library(bsv_cuda STATIC ${gpu_sources})
  bsv_add_typed_sources(bsv_cuda NAME typed SOURCES ${kernels_by_type} LINK bsv_flags)
  target_link_libraries(bsv_cuda PUBLIC bsv_stages CUDA::cudart_static PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(bsv_cuda PUBLIC ${csrqr})

  add_library(batchsolve_cuda SHARED module/module.c) # with a name that finds it once it is loaded
  list(JOIN CMAKE_CUDA_ARCHITECTURES "," architectures)
  target_compile_definitions(batchsolve_cuda PRIVATE ${version} 
    BSV_ARCHITECTURES="${architectures}$<$<BOOL:${BSV_QUICK_KERNELS}>: without optimization>")
  target_link_libraries(batchsolve_cuda PRIVATE bsv_cuda)
  target_link_options(batchsolve_cuda PRIVATE
    LINKER:--no-undefined LINKER:--exclude-libs,ALL LINKER:--as-needed)
  # cuSOLVER and cuBLAS are opened by name at run time.
  cmake_path(GET CUDA_cusolver_LIBRARY PARENT_PATH vendor_folder)
  set_target_properties(batchsolve_cuda PROPERTIES BUILD_RPATH ${vendor_folder} INSTALL_RPATH ${vendor_folder})
endif()

# The Python package's extension holds its own copy of the library, so no other version can take its place.
if(Python_Development.Module_FOUND)
  file(GLOB python_sources CONFIGURE_DEPENDS python/*.c)
  add_library(batchsolve_python MODULE ${python_sources})
  target_link_libraries(batchsolve_python PRIVATE bsv_api Python::Module)
  target_compile_definitions(batchsolve_python PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
  target_link_options(batchsolve_python PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/python/exports.map)
  set_target_properties(batchsolve_python PROPERTIES PREFIX "" SUFFIX .abi3.so)
endif()

if(NOT BSV_WITH_PROGRAM)
  return()
endif()

# Its one file calls the plans, which brings in the rest.
add_library(batchsolve_library SHARED api/calls.c)
target_link_libraries(batchsolve_library PRIVATE bsv_api)
target_include_directories(batchsolve_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(batchsolve_library PRIVATE LINKER:--no-undefined LINKER:--undefined=bsv_status_name LINKER:--undefined=bsv_factor
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
set_target_properties(batchsolve_library PROPERTIES OUTPUT_NAME batchsolve EXPORT_NAME batchsolve
  VERSION ${PROJECT_VERSION} SOVERSION 0)
add_library(batchsolve::batchsolve ALIAS batchsolve_library)

# Links a layer with an optional library, and tells its code by BSV_WITH_<NAME> whether there is one.
function(bsv_use_if_found layer name)
  string(TOUPPER ${name} upper)
  target_compile_definitions(${layer} PRIVATE BSV_WITH_${upper}=$<TARGET_EXISTS:dep::${name}>)
  target_link_libraries(${layer} PRIVATE $<TARGET_NAME_IF_EXISTS:dep::${name}>)
endfunction()

bsv_add_layer(text PUBLIC bsv_base PRIVATE Iconv::Iconv)
bsv_add_layer(formats PUBLIC bsv_text PRIVATE dep::zlib)
bsv_use_if_found(bsv_formats zip)
bsv_use_if_found(bsv_formats matio)
# The headers of a parallel HDF5 include MPI's.
bsv_add_layer(io PUBLIC bsv_core bsv_formats
              PRIVATE hdf5::hdf5_hl HDF5::HDF5 dep::jansson $<$<BOOL:${HDF5_IS_PARALLEL}>:MPI::MPI_C>)
bsv_use_if_found(bsv_io lzf)
bsv_add_layer(run PUBLIC bsv_api bsv_io dep::jansson PRIVATE MPI::MPI_C)
target_compile_definitions(bsv_run PRIVATE BSV_OPEN_MPI_SYSCONFDIR="${BSV_OPEN_MPI_SYSCONFDIR}")
bsv_add_layer(import PUBLIC bsv_io)
bsv_add_layer(cli PUBLIC bsv_run bsv_import PRIVATE dep::yaml)

add_executable(batchsolve cli/main.c)
target_link_libraries(batchsolve PRIVATE bsv_cli)

if(BSV_WITH_CUDA)
  add_dependencies(batchsolve batchsolve_cuda)
  add_dependencies(batchsolve_library batchsolve_cuda)
endif()
