// K curves from one Gaussian process, each seen with noise at N times of its own.
functions {
  // multi_normal_lpdf(y[k] | 0, Sigma[k]) for every k. It is defined in external.hpp.
  vector normal_log_densities(array[] vector y, array[] matrix Sigma);
}
data {
  int<lower=1> K, N;
  array[K, N] real t;
  array[K] vector[N] y;
  int<lower=0, upper=1> batched; // 0 for plain Stan
}
parameters {
  real mu;
  real<lower=0> amplitude, length_scale, noise;
}
model {
  array[K] vector[N] centred;
  array[K] matrix[N, N] Sigma;
  for (k in 1 : K) {
    centred[k] = y[k] - mu;
    Sigma[k] = add_diag(gp_exp_quad_cov(t[k], amplitude, length_scale), square(noise));
  }
  [mu, amplitude, length_scale, noise] ~ std_normal();
  if (batched) {
    target += normal_log_densities(centred, Sigma);
  } else {
    for (k in 1 : K) {
      target += multi_normal_lpdf(centred[k] | zeros_vector(N), Sigma[k]);
    }
  }
}
