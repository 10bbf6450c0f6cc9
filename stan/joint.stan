// A regression with missing values in any variable. The joint density is the
// product of J regressions:
//
//   p(discrete predictors) p(continuous predictors | ...) p(outcome | predictors)
//
// and, in a selection model, a last one for the missingness indicator.
//
// A missing continuous value is a parameter. A discrete value cannot be one, so
// it is summed out: an incomplete row becomes one "case" for each combination
// of its missing discrete values, and its density is the sum over its cases.
//
// With clusters, every linear predictor has its own random intercept.
//
// Read missing_outcome.stan, linear.stan and random_intercept.stan first: this
// program uses their ideas.
functions {
  // The log density of each y in a normal (1) or Poisson (3) regression, without
  // the terms that are equal in all of a row's cases.
  vector compute_log_density(int family, vector y, vector eta, real sigma) {
    if (family == 1) {
      return -0.5 / square(sigma) * square(y - eta);
    } else {
      return y .* eta - exp(eta);
    }
  }

  // log_sum_exp(a, b), from vectorized operations that are faster.
  vector add_log_densities(vector a, vector b) {
    vector[rows(a)] distance = abs(a - b);
    return 0.5 * (a + b + distance) + log(1 + exp(-distance));
  }
}
data {
  int<lower=1> J;                                // regressions
  int<lower=1> P;                                // their coefficients, concatenated
  int<lower=1> D;                                // their design columns, concatenated
  array[J] int<lower=1, upper=3> family;
  array[J] int<lower=1> N_eta;                   // linear predictors in each regression
  array[J] int<lower=1> N_coef;                  // coefficients in each linear predictor
  array[J] int<lower=0> coef_offset;             // coefficients of the earlier regressions
  array[J] int<lower=0> eta_offset;              // their linear predictors
  array[J] int<lower=0> column_offset;           // their design columns

  // Complete rows. For a normal regression with no clusters, their R factor.
  int<lower=1> S;
  array[J] int<lower=0, upper=S> N_complete;
  matrix[S, D] X_complete;
  array[J] vector[S] y_complete;

  // Cases. Those of one row are contiguous. Column t of their design matrix is
  // fixed[, t] + factor[, t] * (a product of powers of the incomplete variables),
  // which covers x, x:g, x:w and x^2 when x and w are incomplete.
  int<lower=1> C;
  matrix[C, D] fixed;
  matrix[C, D] factor;
  array[D, J] int<lower=0> power;
  array[J] vector[C] y;                          // 0 for a missing continuous value
  array[J] vector[C] in_likelihood;              // 0 for an outcome that is integrated out

  // Cases that differ only in a categorical regression's own variable, or in later
  // ones, share a row of its design matrix. Other regressions have a row for each.
  array[J] int<lower=1, upper=C> N_design;
  array[J, C] int<lower=1, upper=C> design_index;
  array[J, C] int<lower=1> logit_index;          // y * N_design + design_index
  array[J, C] int<lower=1> design_cluster;

  // Rows with equally many cases form a group, whose sums are computed together.
  int<lower=1> N_groups;
  array[N_groups] int<lower=1> case_count;       // of each row in the group
  array[C] int<lower=1, upper=C> case_order;     // by group, then by index within the row
  array[N_groups + 1] int<lower=0> group_offset; // into case_order

  // Missing continuous values.
  int<lower=0> N_mis;
  array[J, C] int<lower=1, upper=N_mis + 1> mis_index;  // N_mis + 1 if observed
  array[J] int<lower=0, upper=1> as_residual;    // 1 if sampled as (y - eta) / sigma
  vector[N_mis] residual_shift;                  // per unit of slope * sigma; see below
  vector[J] origin;                              // later regressions use z = y + origin

  vector[P] prior_mean;
  vector<lower=0>[P] prior_sd;
  int<lower=0> N_sigma;                          // normal regressions
  array[J] int<lower=1> sigma_index;             // N_sigma + 1 for the others
  vector<lower=0>[N_sigma] sigma_prior_sd;
  vector<lower=0>[N_sigma] sigma_rows;           // densities with a factor 1 / sigma

  // A normal approximation, as in linear.stan. A coefficient whose row of the
  // rotation is zero equals beta_hat: it is a fixed sensitivity parameter.
  int<lower=1, upper=P> Q;
  vector[P] beta_hat;
  matrix[P, Q] rotation;
  vector<lower=0>[N_sigma] sigma_hat;

  // Random intercepts, as in random_intercept.stan. With no clusters, G = N_tau = 0.
  int<lower=0> G;
  int<lower=0> N_tau;
  array[J, S] int<lower=1> complete_cluster;
  vector<lower=0>[N_tau] tau_prior_sd;
  matrix[G, P] X_mean;
  array[N_tau] vector[G] eta_hat;
  array[N_tau] vector<lower=0>[G] information;
}
parameters {
  vector[Q] u;
  vector[N_sigma] v;
  vector[N_mis] y_mis;
  vector<lower=0>[N_tau] tau;
  array[N_tau] vector[G] effect_z;
}
transformed parameters {
  vector[P] beta = beta_hat + rotation * u;
  vector[N_sigma] sigma = sigma_hat .* exp(v ./ sqrt(2 * sigma_rows));

  array[N_tau] vector[G] effect;                 // the loop below sets it

  // By Bayes' rule, the softmax of this over a row's cases is their probability.
  vector[C] case_density = rep_vector(0, C);
  {
    array[J] vector[C] z = y;
    for (j in 1:J) {
      real s = append_row(sigma, 1)[sigma_index[j]];
      int n = N_design[j];
      int c = column_offset[j];
      vector[n] eta;

      // A categorical regression (2) has a logit for each y = 1, 2, ..., and 0 for y = 0.
      vector[(1 + N_eta[j]) * n] logits = rep_vector(0, (1 + N_eta[j]) * n);
      vector[n] normalizer = rep_vector(1, n);
      for (k in 1:N_eta[j]) {
        int a = coef_offset[j] + (k - 1) * N_coef[j] + 1;
        int b = coef_offset[j] + k * N_coef[j];
        eta = fixed[1:n, (c + 1):(c + N_coef[j])] * beta[a:b];
        if (G > 0) {
          int r = eta_offset[j] + k;
          vector[G] effect_variance = inv(information[r] + inv_square(tau[r]));
          effect[r] = effect_variance .* information[r] .* (eta_hat[r] - X_mean[:, a:b] * beta[a:b])
                      + sqrt(effect_variance) .* effect_z[r];
          eta += effect[r][design_cluster[j, 1:n]];
        }
        for (t in 1:N_coef[j]) {
          if (sum(power[c + t]) > 0) {
            vector[C] term = beta[a + t - 1] * col(factor, c + t);
            for (i in 1:(j - 1)) {
              for (repetition in 1:power[c + t, i]) {
                term = term .* z[i];
              }
            }
            eta += term;
          }
        }
        if (family[j] == 2) {
          logits[(k * n + 1):(k * n + n)] = eta;
          normalizer += exp(eta);
        }
      }
      if (min(mis_index[j]) > N_mis) {
        vector[C] density = family[j] == 2
                            ? logits[logit_index[j]] - log(normalizer)[design_index[j]]
                            : compute_log_density(family[j], y[j], eta, s);
        case_density += min(in_likelihood[j]) == 1 ? density : in_likelihood[j] .* density;
      } else {
        vector[C] imputed = append_row(y_mis, 0)[mis_index[j]];
        if (as_residual[j]) {
          // The residual is measured from its approximate mean given the selection slope.
          vector[C] residual = imputed + beta[P] * s * append_row(residual_shift, 0)[mis_index[j]];
          imputed = fmin(N_mis + 1 - to_vector(mis_index[j]), 1) .* eta + s * residual;
        }
        case_density += compute_log_density(family[j], y[j] + imputed, eta, s);
        z[j] = y[j] + origin[j] + imputed;
      }
    }
  }
}
model {
  target += normal_lpdf(beta | prior_mean, prior_sd);
  target += normal_lpdf(sigma | 0, sigma_prior_sd) + sum(log(sigma));
  target += -dot_product(sigma_rows, log(sigma));

  tau ~ normal(0, tau_prior_sd);
  for (r in 1:N_tau) {
    target += normal_lpdf(effect[r] | 0, tau[r])
              - 0.5 * sum(log(information[r] + inv_square(tau[r])));
  }

  for (j in 1:J) {
    int n = N_complete[j];
    int c = column_offset[j];
    if (n > 0) {
      vector[n] normalizer = rep_vector(1, n);
      for (k in 1:N_eta[j]) {
        int a = coef_offset[j] + (k - 1) * N_coef[j] + 1;
        int b = coef_offset[j] + k * N_coef[j];
        vector[n] eta = X_complete[1:n, (c + 1):(c + N_coef[j])] * beta[a:b];
        if (G > 0) {
          eta += effect[eta_offset[j] + k][complete_cluster[j, 1:n]];
        }
        if (family[j] == 2) {
          target += dot_product(fmax(1 - abs(y_complete[j, 1:n] - k), 0), eta);  // where y = k
          normalizer += exp(eta);
        } else {
          target += compute_log_density(family[j], y_complete[j, 1:n], eta,
                                        append_row(sigma, 1)[sigma_index[j]]);
        }
      }
      if (family[j] == 2) {
        target += -sum(log(normalizer));
      }
    }
  }

  for (g in 1:N_groups) {
    int n = (group_offset[g + 1] - group_offset[g]) %/% case_count[g];
    vector[n] row_density = case_density[segment(case_order, group_offset[g] + 1, n)];
    for (k in 2:case_count[g]) {
      int start = group_offset[g] + (k - 1) * n + 1;
      row_density = add_log_densities(row_density, case_density[segment(case_order, start, n)]);
    }
    target += row_density;
  }
}
