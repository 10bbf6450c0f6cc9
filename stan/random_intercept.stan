// A linear, logistic or Poisson regression with an intercept for each cluster:
//
//   eta[i] = X[i] * beta + effect[cluster[i]],    effect[g] ~ normal(0, tau).
//
// Rows with a missing outcome are left out, as in linear.stan and glm.stan.
// A cluster with no row left keeps its prior, normal(0, tau).
data {
  int<lower=1> N;
  int<lower=1> P;                // coefficients, the intercept among them
  int<lower=2> G;                // clusters
  int<lower=1, upper=3> family;  // normal, logistic or Poisson
  matrix[N, P] X;
  vector[N] y;
  array[N] int<lower=1, upper=G> cluster;

  vector[P] prior_mean;
  vector<lower=0>[P] prior_sd;
  real<lower=0> sigma_prior_sd;  // for tau too

  // A normal approximation. It affects the speed of sampling, not the posterior.
  // Cluster g's rows estimate X_mean[g] * beta + effect[g] as eta_hat[g], with
  // variance 1 / information[g].
  vector[P] beta_hat;
  matrix[P, P] rotation;
  matrix[G, P] X_mean;
  vector[G] eta_hat;
  vector<lower=0>[G] information;
}
parameters {
  vector[P] u;
  vector<lower=0>[family == 1] sigma;  // one element for a normal outcome, else none
  real<lower=0> tau;
  vector[G] z;                   // close to independent standard normals
}
transformed parameters {
  vector[P] beta = beta_hat + rotation * u;

  // Given beta and tau, an effect's posterior is close to normal: its mean is the
  // cluster's residual, shrunk toward 0. z measures the effect from that mean.
  vector[G] effect_variance = inv(information + inv_square(tau));
  vector[G] effect = effect_variance .* information .* (eta_hat - X_mean * beta)
                     + sqrt(effect_variance) .* z;
}
model {
  target += normal_lpdf(beta | prior_mean, prior_sd);
  sigma ~ normal(0, sigma_prior_sd);
  tau ~ normal(0, sigma_prior_sd);

  // The second term is the log Jacobian of the map from z to effect.
  target += normal_lpdf(effect | 0, tau) + 0.5 * sum(log(effect_variance));

  vector[N] eta = X * beta + effect[cluster];
  if (family == 1) {
    y ~ normal(eta, sigma[1]);
  } else if (family == 2) {
    target += -sum(log(1 + exp((1 - 2 * y) .* eta)));  // as in glm.stan
  } else {
    target += dot_product(y, eta) - sum(exp(eta));
  }
}
