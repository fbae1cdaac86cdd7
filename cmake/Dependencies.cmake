# Each dependency becomes an imported target, or configuring stops with all that is missing and the
# remedies. What is found through modules' variables is written into the programs' run paths.

foreach(package CONDA_PREFIX MPI_HOME MPI_ROOT HDF5_HOME HDF5_DIR EBROOTHDF5 OPENBLAS_HOME
                OPENBLAS_ROOT EBROOTOPENBLAS SUITESPARSE_ROOT EBROOTSUITESPARSE
                SUPERLU_ROOT EBROOTSUPERLU METIS_ROOT EBROOTMETIS)
  if(IS_DIRECTORY "$ENV{${package}}")
    list(APPEND CMAKE_PREFIX_PATH "$ENV{${package}}")
  endif()
endforeach()
cmake_path(CONVERT "$ENV{CPATH}:$ENV{C_INCLUDE_PATH}" TO_CMAKE_PATH_LIST folders)
list(APPEND CMAKE_INCLUDE_PATH ${folders})
cmake_path(CONVERT "$ENV{LIBRARY_PATH}:$ENV{LD_LIBRARY_PATH}" TO_CMAKE_PATH_LIST folders)
list(APPEND CMAKE_LIBRARY_PATH ${folders})

set(missing "")
set(missing_packages "")
set(missing_debian_packages "")
macro(bsv_missing what conda_package debian_package)
  list(APPEND missing "${what}")
  list(APPEND missing_packages ${conda_package})
  list(APPEND missing_debian_packages ${debian_package})
endmacro()

# For libraries that have no find module of CMake's own.
macro(bsv_find_library target what conda_package debian_package)
  cmake_parse_arguments(WANTED "" "HEADER;OPTIONAL_FOR" "NAMES;SUFFIXES" ${ARGN})
  find_library(BSV_${target}_LIBRARY NAMES ${WANTED_NAMES} NAMES_PER_DIR)
  find_path(BSV_${target}_INCLUDE_DIR ${WANTED_HEADER} PATH_SUFFIXES ${WANTED_SUFFIXES})
  if(BSV_${target}_INCLUDE_DIR AND BSV_${target}_LIBRARY)
    add_library(dep::${target} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(dep::${target} PROPERTIES
      IMPORTED_LOCATION ${BSV_${target}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${BSV_${target}_INCLUDE_DIR})
  elseif(WANTED_OPTIONAL_FOR)
    message(STATUS "batchsolve: ${what} was not found, so ${WANTED_OPTIONAL_FOR} will be refused "
                   "(conda-forge: ${conda_package}; Debian: ${debian_package})")
  else()
    bsv_missing("${what} (${WANTED_HEADER} and its library)" ${conda_package} ${debian_package})
  endif()
endmacro()

find_package(Threads REQUIRED)

bsv_find_library(openblas OpenBLAS openblas=0.3 libopenblas-dev HEADER cblas.h NAMES openblas SUFFIXES openblas)
# Many builds of OpenBLAS hold LAPACKE themselves.
bsv_find_library(lapacke LAPACKE openblas=0.3 liblapacke-dev HEADER lapacke.h NAMES lapacke openblas SUFFIXES openblas)
foreach(name klu btf)
  bsv_find_library(${name} SuiteSparse suitesparse=7 libsuitesparse-dev HEADER ${name}.h NAMES ${name} SUFFIXES suitesparse)
endforeach()
bsv_find_library(cxsparse SuiteSparse suitesparse=7 libsuitesparse-dev HEADER cs.h NAMES cxsparse SUFFIXES suitesparse)
bsv_find_library(superlu SuperLU superlu libsuperlu-dev HEADER slu_ddefs.h NAMES superlu SUFFIXES superlu SuperLU)
bsv_find_library(metis METIS metis libmetis-dev HEADER metis.h NAMES metis)

if(BSV_WITH_PROGRAM)
  find_package(MPI QUIET COMPONENTS C)
  if(NOT MPI_C_FOUND OR MPI_C_VERSION VERSION_LESS 3)
    bsv_missing("MPI 3 or later (mpicc on the PATH)" openmpi libopenmpi-dev)
  endif()

  # Where Open MPI has the site's parameter file; empty for another MPI.
  cmake_path(GET MPI_C_COMPILER PARENT_PATH mpi_programs)
  execute_process(COMMAND ${mpi_programs}/ompi_info --parsable --path sysconfdir
                  OUTPUT_VARIABLE BSV_OPEN_MPI_SYSCONFDIR OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  string(REGEX REPLACE "^path:sysconfdir:" "" BSV_OPEN_MPI_SYSCONFDIR "${BSV_OPEN_MPI_SYSCONFDIR}")

  find_package(HDF5 QUIET COMPONENTS C HL)
  if(NOT HDF5_FOUND)
    bsv_missing("HDF5 with its high-level library (h5cc or h5pcc on the PATH, or HDF5_ROOT)" hdf5 libhdf5-dev)
  elseif(HDF5_VERSION VERSION_LESS 1.10.5)
    bsv_missing("HDF5 1.10.5 or later, as ${HDF5_VERSION} is too old" hdf5 libhdf5-dev)
  endif()

  bsv_find_library(jansson Jansson jansson libjansson-dev HEADER jansson.h NAMES jansson)
  bsv_find_library(yaml libyaml yaml libyaml-dev HEADER yaml.h NAMES yaml)
  bsv_find_library(zlib zlib zlib zlib1g-dev HEADER zlib.h NAMES z)
  bsv_find_library(zip libzip libzip libzip-dev HEADER zip.h NAMES zip OPTIONAL_FOR "NumPy's .npz")
  bsv_find_library(matio matio libmatio libmatio-dev HEADER matio.h NAMES matio
                   OPTIONAL_FOR "MATLAB's files before v7.3")
  bsv_find_library(lzf liblzf liblzf liblzf-dev HEADER lzf.h NAMES lzf SUFFIXES liblzf
                   OPTIONAL_FOR "HDF5's LZF filter")
endif()

# The program does without Python. A sanitized extension could not be loaded by a plain Python.
if(NOT BSV_SANITIZE)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python_Development.Module_FOUND AND NOT BSV_WITH_PROGRAM)
    bsv_missing("the headers of this Python (Python.h)" python python3-dev)
  elseif(NOT Python_Development.Module_FOUND)
    message(STATUS "batchsolve: the Python package will have no solvers, as the headers of Python "
                   "3.10 or later were not found")
  endif()
endif()

if(BSV_TESTS)
  bsv_find_library(cmocka cmocka cmocka libcmocka-dev HEADER cmocka.h NAMES cmocka)
endif()

if(missing)
  list(REMOVE_DUPLICATES missing_packages)
  list(REMOVE_DUPLICATES missing_debian_packages)
  list(JOIN missing_debian_packages " " missing_debian_packages)
  list(JOIN missing "\n   " missing)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR
    " batchsolve needs, and did not find:\n   ${missing}\n"
    " With no root, load their modules, or take just these from conda-forge:\n"
    "   micromamba create -p ~/batchsolve-deps -c conda-forge ${missing_packages}\n"
    "   export CMAKE_PREFIX_PATH=~/batchsolve-deps\n"
    " With root on Debian or Ubuntu:\n"
    "   apt-get install ${missing_debian_packages}\n"
    " environment.yml and scripts/setup.sh each install everything at once.")
endif()
if(BSV_WITH_PROGRAM)
  message(STATUS "batchsolve: building with HDF5 ${HDF5_VERSION} and ${MPI_C_COMPILER}")
endif()
