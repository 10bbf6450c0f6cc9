// A linear regression with missing outcomes, in its simplest form: each
// missing value is a parameter, and the model is the one for complete data.
//
// Center y and the columns of X first. Then alpha is the mean outcome of an
// average row, minus the center of y, and a prior around zero makes sense.
data {
  int<lower=0> N_obs;            // rows whose outcome is observed
  int<lower=0> N_mis;            // rows whose outcome is missing
  int<lower=1> P;                // slopes
  matrix[N_obs, P] X_obs;
  matrix[N_mis, P] X_mis;
  vector[N_obs] y_obs;
  real<lower=0> prior_sd;
}
parameters {
  real alpha;
  vector[P] beta;
  real<lower=0> sigma;
  vector[N_mis] y_mis;           // one parameter for each missing value
}
model {
  alpha ~ normal(0, prior_sd);
  beta ~ normal(0, prior_sd);
  sigma ~ normal(0, prior_sd);   // half-normal, because sigma > 0

  y_obs ~ normal(alpha + X_obs * beta, sigma);
  y_mis ~ normal(alpha + X_mis * beta, sigma);
}
