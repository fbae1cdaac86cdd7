# What a wheel holds beside the package's Python files.

install(TARGETS batchsolve_python DESTINATION batchsolve)
if(BSV_WITH_CUDA)
  install(TARGETS batchsolve_cuda DESTINATION batchsolve)
endif()
