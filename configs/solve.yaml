# Sparse systems with one pattern.
#   batchsolve generate sparse systems.h5 --count 100 --size 1180 --unknowns 5 --type float64
#   batchsolve run configs/solve.yaml
operation: solve
input: systems.h5
output: solutions.h5
a: /A
b: /b
