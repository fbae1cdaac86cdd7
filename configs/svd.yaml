# Singular values alone.
#   batchsolve generate general general.h5 --count 1000 --size 16
#   batchsolve run configs/svd.yaml
operation: svd
input: general.h5
output: svd.h5
values-only: true
