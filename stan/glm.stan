// A logistic or Poisson regression.
//
// Rows with a missing outcome are left out: each one's probabilities sum to 1,
// so it has no information on beta. Its value can be drawn afterwards. That is
// how a discrete outcome can be missing although Stan has no discrete parameters.
data {
  int<lower=1> N;
  int<lower=1> P;                // coefficients, the intercept among them
  matrix[N, P] X;
  array[N] int<lower=0> y;
  int<lower=0, upper=1> is_poisson;  // 0 for logistic

  vector[P] prior_mean;
  vector<lower=0>[P] prior_sd;

  // A normal approximation. It affects the speed of sampling, not the posterior.
  vector[P] beta_hat;
  matrix[P, P] rotation;
}
transformed data {
  vector[P] X_y = X' * to_vector(y);  // a Poisson likelihood needs y only through this
  matrix[N, P] X_signed = diag_pre_multiply(1 - 2 * to_vector(y), X);  // -X where y = 1
}
parameters {
  vector[P] u;                   // close to independent standard normals
}
transformed parameters {
  vector[P] beta = beta_hat + rotation * u;
}
model {
  // The map from u to beta is linear, so the prior needs no Jacobian.
  target += normal_lpdf(beta | prior_mean, prior_sd);

  if (is_poisson) {
    target += dot_product(X_y, beta) - sum(exp(X * beta));
  } else {
    target += -sum(log(1 + exp(X_signed * beta)));  // y ~ bernoulli_logit(X * beta), but faster
  }
}
