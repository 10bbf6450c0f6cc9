# Reference figures for each model class that mk.pool supports.
# In this directory: Rscript model_classes.R
# Needs mice, lme4, survival, MASS, nnet, sandwich, geepack, quantreg and jsonlite.
library(survival)

# Five completed copies of a synthetic clustered study, in which x had missing values.
set.seed(1)
row_count <- 160
study <- data.frame(site = rep(1:20, each = 8), x = rnorm(row_count), z = rnorm(row_count))
eta <- with(study, 0.6 * x - 0.4 * z + rnorm(20, sd = 0.6)[site])
study <- round(digits = 3, transform(
  study,
  y = 10 + 4 * eta + 2 * rnorm(20)[site] * z + rnorm(row_count, sd = 3),
  binary = rbinom(row_count, 1, plogis(eta)),
  count = rnbinom(row_count, mu = exp(1 + eta / 2), size = 3),
  grade = findInterval(eta + rlogis(row_count), c(-1, 0, 1.5)),
  time = 10 * rexp(row_count, exp(eta)) + 0.01,
  event = rbinom(row_count, 1, 0.4),
  weight = runif(row_count, 0.5, 2)
))
study$x[runif(row_count) < 0.3] <- NA
datasets <- lapply(
  mice::complete(mice::mice(study, method = "norm", printFlag = FALSE), "all"), round, 3
)
write.csv(
  do.call(rbind, Map(cbind, imputation = 1:5, datasets)), "study_completed.csv",
  row.names = FALSE, quote = FALSE
)

# Pool with mice's scalar rules. Each function after fit_model takes one fit.
pool_model <- function(fit_model, get_estimates = coef, get_covariance = vcov,
                       get_df = df.residual) {
  fits <- lapply(datasets, fit_model)
  Q <- rbind(sapply(fits, get_estimates))
  U <- rbind(sapply(fits, function(fit) diag(as.matrix(get_covariance(fit)))))
  df_complete <- min(sapply(fits, get_df))
  rows <- lapply(seq_len(nrow(Q)), function(j) {
    mice::pool.scalar(Q[j, ], U[j, ], n = df_complete + 1, k = 1)
  })
  list(
    estimate = sapply(rows, `[[`, "qbar"), std_error = sqrt(sapply(rows, `[[`, "t")),
    df = sapply(rows, `[[`, "df"), df_complete = df_complete
  )
}

count_df <- function(fit) row_count - length(coef(fit))
strict <- glm.control(epsilon = 1e-13, maxit = 100)
fit_glm <- function(formula, family) function(d) glm(formula, family, d, control = strict)

pool_ordinal <- function(link) {
  pool_model(
    function(d) {
      MASS::polr(ordered(grade) ~ x + z, d, method = link, Hess = TRUE,
                 control = list(reltol = 1e-14))
    },
    function(fit) c(coef(fit), fit$zeta)
  )
}

pool_mixed <- function(formula) {
  fit_model <- function(d) lme4::lmer(formula, d)
  components <- sapply(datasets, function(d) as.data.frame(lme4::VarCorr(fit_model(d)))$vcov)
  c(pool_model(fit_model, lme4::fixef), list(variance_components = rowMeans(components)))
}

# statsmodels inverts the observed information for every coefficient and alpha = 1 / theta.
fit_negative_binomial <- function(d) {
  fit <- MASS::glm.nb(count ~ x + z, d, control = glm.control(epsilon = 1e-11, maxit = 100))
  estimates <- c(coef(fit), 1 / fit$theta)
  hessian <- optimHess(estimates, function(p) {
    -sum(dnbinom(d$count, mu = exp(model.matrix(fit) %*% p[1:3]), size = 1 / p[4], log = TRUE))
  })
  list(coefficients = estimates, covariance = solve(hessian), df.residual = fit$df.residual)
}

# The observed information again: glm reports the expected information.
fit_probit <- function(d) {
  fit <- glm(binary ~ x + z, binomial("probit"), d, control = strict)
  fit$covariance <- solve(optimHess(coef(fit), function(p) {
    -sum(dbinom(d$binary, 1, pnorm(model.matrix(fit) %*% p), log = TRUE))
  }))
  fit
}

get_stored_covariance <- function(fit) fit$covariance
fit_ols <- function(d) lm(y ~ x + z, d)
results <- list(
  ols = pool_model(fit_ols),
  ols_hc3 = pool_model(fit_ols, get_covariance = sandwich::vcovHC),
  ols_cluster = pool_model(
    fit_ols,
    get_covariance = function(fit) sandwich::vcovCL(fit, study$site), get_df = function(fit) 19
  ),
  wls = pool_model(function(d) lm(y ~ x + z, d, weights = weight)),
  rlm = pool_model(function(d) MASS::rlm(y ~ x + z, d, acc = 1e-12, maxit = 200),
                   get_df = count_df),
  quantreg = pool_model(
    function(d) quantreg::rq(y ~ x + z, data = d),
    get_covariance = function(fit) summary(fit, se = "ker", covariance = TRUE)$cov,
    get_df = count_df
  ),
  logit = pool_model(fit_glm(binary ~ x + z, binomial)),
  probit = pool_model(fit_probit, get_covariance = get_stored_covariance),
  poisson = pool_model(fit_glm(count ~ x + z, poisson)),
  quasipoisson = pool_model(fit_glm(count ~ x + z, quasipoisson)),
  gamma = pool_model(fit_glm(time ~ x + z, Gamma("log"))),
  negative_binomial = pool_model(fit_negative_binomial, get_covariance = get_stored_covariance),
  multinomial = pool_model(
    function(d) nnet::multinom(grade ~ x + z, d, Hess = TRUE, trace = FALSE, reltol = 1e-14),
    function(fit) c(t(coef(fit))),
    get_df = function(fit) row_count - fit$edf
  ),
  ordinal_logit = pool_ordinal("logistic"),
  ordinal_probit = pool_ordinal("probit"),
  mixed = pool_mixed(y ~ x + z + (1 | site)),
  mixed_slope = pool_mixed(y ~ x + z + (1 + z | site)),
  gee = pool_model(function(d) geepack::geeglm(binary ~ x + z, binomial, d, id = site)),
  cox = pool_model(
    function(d) coxph(Surv(time, event) ~ x + z, d, ties = "breslow"),
    get_df = function(fit) mice::pool(list(fit, fit))$pooled$dfcom[1]
  ),
  rank = pool_model(function(d) lm(rank(y) ~ rank(x) + z, d)),
  scale = pool_model(function(d) lm(y ~ scale(x) + z, d)),
  poly = pool_model(function(d) lm(y ~ poly(x, 2), d)),
  basis_spline = pool_model(function(d) lm(y ~ splines::bs(x, df = 5), d))
)

# D3 for a Poisson model, by Meng and Rubin's (1992) formula: mitml has it for linear models only.
compute_log_likelihoods <- function(formula) {
  fits <- lapply(datasets, fit_glm(formula, poisson))
  pooled <- rowMeans(rbind(sapply(fits, coef)))
  rowMeans(sapply(fits, function(fit) {
    c(logLik(fit), sum(dpois(fit$y, exp(model.matrix(fit) %*% pooled), log = TRUE)))
  }))
}
ratios <- 2 * (compute_log_likelihoods(count ~ x + z) - compute_log_likelihoods(count ~ 1))
riv <- (5 + 1) / (2 * (5 - 1)) * (ratios[1] - ratios[2])
results$poisson_d3 <- list(statistic = ratios[2] / (2 * (1 + riv)), riv = riv)

jsonlite::write_json(results, "model_classes.json", digits = I(10), auto_unbox = TRUE, pretty = TRUE)
