# Inverses of positive definite matrices.
#   batchsolve generate spd spd.h5 --count 1000 --size 16
#   batchsolve run configs/inv.yaml
operation: inv
input: spd.h5
output: inv.h5
assume: spd
