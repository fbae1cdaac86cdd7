# The four lowest eigenpairs of each matrix.
#   batchsolve generate hermitian hermitian.h5 --count 1000 --size 16
#   batchsolve run configs/eigh.yaml
operation: eigh
input: hermitian.h5
output: eigenpairs.h5
subset: "0:4"
phase: largest
