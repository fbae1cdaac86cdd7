# A CUDA module whose kernels run on the CPU: see scripts/emulate_gpu.sh. It is built only on request.
enable_language(CXX)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulator)

get_target_property(sources bsv_cuda SOURCES)
list(FILTER sources INCLUDE REGEX "\\.cu?$")
file(GLOB sources_by_type ${PROJECT_SOURCE_DIR}/src/ops/*/*_by_type.cu)
set(kernels ${sources} ${sources_by_type})
list(FILTER kernels INCLUDE REGEX "\\.cu$")
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)

add_library(emulator_flags INTERFACE)
target_link_libraries(emulator_flags INTERFACE bsv_stages)
target_include_directories(emulator_flags INTERFACE $<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}>)
target_include_directories(emulator_flags SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(emulator_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-std=gnu++17;-O1;-march=native;-fno-strict-aliasing;-fno-gnu-unique;-fno-extern-tls-init>")

add_library(emulated_runtime OBJECT runtime.c threads.c)
target_link_libraries(emulated_runtime PRIVATE emulator_flags)
target_compile_options(emulated_runtime PRIVATE -U_FORTIFY_SOURCE) # which forbids jumps between stacks

set(CMAKE_EXPORT_COMPILE_COMMANDS OFF) # the real module has these sources too
add_library(emulated_gpu SHARED ${sources} ${PROJECT_SOURCE_DIR}/src/module/module.c)
bsv_add_typed_sources(emulated_gpu NAME typed SOURCES ${sources_by_type} LINK emulator_flags)
target_link_libraries(emulated_gpu PRIVATE emulator_flags emulated_runtime ${CMAKE_DL_LIBS})
target_compile_definitions(emulated_gpu PRIVATE BSV_WITH_CSRQR=$<BOOL:${BSV_WITH_CSRQR}>
  BSV_VERSION="${PROJECT_VERSION}" BSV_ARCHITECTURES="the emulator" BSV_CALLS_BEFORE_RECORDING=INT64_MAX)
target_link_options(emulated_gpu PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic)
set_target_properties(emulated_gpu PROPERTIES OUTPUT_NAME batchsolve_cuda)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Stand-ins for NVIDIA's libraries, under the file names that the module opens.
function(bsv_emulate source name major)
  add_library(emulated_${source} MODULE ${source}.c)
  set_target_properties(emulated_${source} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .so.${major} C_VISIBILITY_PRESET default)
  target_link_libraries(emulated_${source} PRIVATE emulator_flags dep::openblas dep::lapacke)
  add_dependencies(emulated_gpu emulated_${source})
endfunction()
math(EXPR cusolver_major "${CUDAToolkit_VERSION_MAJOR} - 1")
bsv_emulate(driver cuda 1)
bsv_emulate(cublas cublas ${CUDAToolkit_VERSION_MAJOR})
bsv_emulate(cusolver cusolver ${cusolver_major})
bsv_emulate(cudss cudss 1)
bsv_emulate(cusparse cusparse 12)
