# Everything that the build needs, compilers and CUDA included, with no root:
#   micromamba create -f environment.yml && micromamba activate batchsolve && scripts/build.sh
# conda and mamba take `env create` in place of `create`.
name: batchsolve
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=13
  - gxx=13
  - cmake
  - make
  - openmpi=5
  - hdf5>=1.14
  # Without these two versions, the solver takes releases from 2016 so as to get the latest METIS.
  - openblas=0.3
  - suitesparse=7
  - superlu
  - metis
  - jansson
  - yaml
  - zlib
  - libzip
  # libmatio holds HDF5 below version 2. To read HDF5 2's own complex type instead of MATLAB's files
  # before v7.3, put hdf5=2 in its place.
  - libmatio
  - liblzf
  # These are for scripts/test.sh. Another clang-format than 14 would lay the code out otherwise.
  - cmocka
  - clang-format=14
  - clang-tools=14
  - clang=14 # for the headers of clang-tidy
  - shellcheck
  - ccache
  - python=3.13
  # CUDA 12 runs on any driver from 525. Leave these out to build for CPUs alone.
  - cuda-version=12.6
  - cuda-nvcc
  - cuda-cudart-static
  - libcublas-dev
  - libcusolver-dev
  - libcusparse-dev
