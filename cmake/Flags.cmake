# What every target of the project is compiled with.

add_library(bsv_flags INTERFACE)
target_include_directories(bsv_flags INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(bsv_flags INTERFACE
  $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE _FILE_OFFSET_BITS=64>)

set(c_flags -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
    -Wformat=2 -Wvla)
# When GCC 12 vectorizes a pair of conversions from double to float and back, it drops the rounding.
# A check would then see other numbers than those stored, and miss an overflow.
list(APPEND c_flags $<$<C_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
set(cuda_flags -Xcompiler=-Wall,-Wextra)
list(LENGTH CMAKE_CUDA_ARCHITECTURES architecture_count)
if(architecture_count GREATER 1)
  list(APPEND cuda_flags --threads=0 -Wno-deprecated-gpu-targets)
endif()
if(BSV_QUICK_KERNELS AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.9)
  list(APPEND cuda_flags --Ofast-compile=max -Xcompiler=-O0)
endif()
if(BSV_WERROR)
  list(APPEND c_flags -Werror)
  list(APPEND cuda_flags -Werror=all-warnings -Xcompiler=-Werror)
endif()
if(BSV_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  list(APPEND c_flags ${sanitizers} -Og -g1 -fno-omit-frame-pointer)
  target_link_options(bsv_flags INTERFACE ${sanitizers})
endif()
target_compile_options(bsv_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:${c_flags}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")

# Compiles `sources` once for each scalar type (see base/scalar.h) into `target`.
function(bsv_add_typed_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 TYPED "DOUBLE_ONLY" "NAME" "SOURCES;LINK;OPTIONS")
  set(precisions 0 1)
  if(TYPED_DOUBLE_ONLY)
    set(precisions 1)
  endif()
  foreach(is_complex 0 1)
    foreach(is_double ${precisions})
      set(objects ${target}_${TYPED_NAME}_${is_complex}${is_double})
      add_library(${objects} OBJECT ${TYPED_SOURCES})
      target_compile_definitions(${objects} PRIVATE BSV_COMPLEX=${is_complex} BSV_DOUBLE=${is_double})
      target_compile_options(${objects} PRIVATE ${TYPED_OPTIONS})
      target_link_libraries(${objects} PRIVATE ${TYPED_LINK})
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
    endforeach()
  endforeach()
endfunction()
