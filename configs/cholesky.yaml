# Cholesky factors and log-determinants.
#   batchsolve generate spd spd.h5 --count 1000 --size 16
#   batchsolve run configs/cholesky.yaml
operation: cholesky
input: spd.h5
output: cholesky.h5
uplo: lower
