# Sparse least squares, with singular values below 1e-10 of the largest taken as zero.
#   batchsolve generate sparse fits.h5 --count 100 --size 200 --type float64
#   batchsolve run configs/lstsq.yaml
operation: lstsq
input: fits.h5
output: coefficients.h5
rcond: 1e-10
