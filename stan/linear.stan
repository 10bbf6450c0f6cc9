// A linear regression from its sufficient statistics. A step of the sampler
// costs the same for 50 rows as for 5 million.
//
// Rows with a missing outcome are left out: each one's density integrates to 1,
// so it has no information on beta or sigma. It can be drawn afterwards.
//
// Write [X y] = Q R, where Q has orthonormal columns and R has at most P + 1
// rows. Q preserves length, so |y - X beta| = |R_y - R_X beta| for every beta.
data {
  int<lower=1> N;                // rows of the dataset
  int<lower=1> P;                // coefficients, the intercept among them
  int<lower=1> K;                // rows of R
  matrix[K, P] R_X;
  vector[K] R_y;

  vector[P] prior_mean;
  vector<lower=0>[P] prior_sd;
  real<lower=0> sigma_prior_sd;

  // A normal approximation. It affects the speed of sampling, not the posterior.
  vector[P] beta_hat;
  matrix[P, P] rotation;
  real<lower=0> sigma_hat;
}
parameters {
  // Reparameterized to be close to independent standard normals.
  vector[P] u;
  real v;
}
transformed parameters {
  vector[P] beta = beta_hat + rotation * u;
  real sigma = sigma_hat * exp(v / sqrt(2.0 * N));
}
model {
  // The priors stay on beta and sigma. The map from u to beta is linear, so its
  // Jacobian is constant; that from v to sigma is proportional to sigma.
  target += normal_lpdf(beta | prior_mean, prior_sd);
  target += normal_lpdf(sigma | 0, sigma_prior_sd) + log(sigma);

  target += -N * log(sigma) - dot_self(R_y - R_X * beta) / (2 * square(sigma));
}
