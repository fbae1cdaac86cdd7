# Each dependency becomes an imported target, or configuring stops with its name and a remedy.

function(bsv_missing what)
  message(FATAL_ERROR "batchsolve needs ${what}, which was not found. Load its module, add its "
                      "prefix to CMAKE_PREFIX_PATH, or run scripts/setup.sh to install it.")
endfunction()

# For libraries that have no find module of CMake's own.
function(bsv_find_library target what)
  cmake_parse_arguments(PARSE_ARGV 2 WANTED "" "HEADER" "NAMES;SUFFIXES")
  find_path(BSV_${target}_INCLUDE_DIR ${WANTED_HEADER} PATH_SUFFIXES ${WANTED_SUFFIXES})
  find_library(BSV_${target}_LIBRARY NAMES ${WANTED_NAMES})
  if(NOT BSV_${target}_INCLUDE_DIR OR NOT BSV_${target}_LIBRARY)
    bsv_missing("${what} (${WANTED_HEADER} and its library)")
  endif()
  add_library(dep::${target} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(dep::${target} PROPERTIES
    IMPORTED_LOCATION ${BSV_${target}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${BSV_${target}_INCLUDE_DIR})
endfunction()

find_package(Threads REQUIRED)

find_package(MPI COMPONENTS C)
if(NOT MPI_C_FOUND)
  bsv_missing("MPI")
endif()

find_package(HDF5 1.10.5 COMPONENTS C)
if(NOT HDF5_FOUND)
  bsv_missing("HDF5 1.10.5 or later")
endif()

bsv_find_library(openblas OpenBLAS HEADER cblas.h NAMES openblas SUFFIXES openblas)
# Many builds of OpenBLAS hold LAPACKE themselves.
bsv_find_library(lapacke LAPACKE HEADER lapacke.h NAMES lapacke openblas SUFFIXES openblas)
bsv_find_library(jansson Jansson HEADER jansson.h NAMES jansson)
bsv_find_library(yaml libyaml HEADER yaml.h NAMES yaml)
foreach(name klu btf)
  bsv_find_library(${name} SuiteSparse HEADER ${name}.h NAMES ${name} SUFFIXES suitesparse)
endforeach()
bsv_find_library(cxsparse SuiteSparse HEADER cs.h NAMES cxsparse SUFFIXES suitesparse)
if(BSV_TESTS)
  bsv_find_library(cmocka cmocka HEADER cmocka.h NAMES cmocka)
endif()
