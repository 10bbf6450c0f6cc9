# Reference figures for imp.fit: families, offsets, splines, weights, sandwich covariances,
# contrasts, predictions and marginal effects, on the datasets that model_classes.R wrote.
# In this directory: Rscript families.R
# Needs mice, survival, MASS, nnet, sandwich, emmeans and jsonlite.
library(survival)
library(splines)
library(sandwich)

stacked <- transform(read.csv("study_completed.csv"), arm = letters[site %% 3 + 1], year = ceiling(time))
datasets <- split(stacked, stacked$imputation)
row_count <- nrow(datasets[[1]])

# analyze returns list(estimates, covariance) for one dataset. Pool with mice's scalar rules.
pool_analysis <- function(analyze, df_complete, select = identity) {
  results <- lapply(datasets, function(d) analyze(select(d)))
  Q <- rbind(sapply(results, function(result) unname(result[[1]])))
  U <- rbind(sapply(results, function(result) unname(diag(as.matrix(result[[2]])))))
  rows <- lapply(seq_len(nrow(Q)), function(j) {
    mice::pool.scalar(Q[j, ], U[j, ], n = df_complete + 1, k = 1)
  })
  list(
    estimate = sapply(rows, `[[`, "qbar"), std_error = sqrt(sapply(rows, `[[`, "t")),
    df = sapply(rows, `[[`, "df")
  )
}

get_estimates <- function(fit) {
  if (inherits(fit, "polr")) c(coef(fit), fit$zeta) else as.vector(t(coef(fit)))
}
pool_model <- function(fit_model, df_complete, get_covariance = vcov, ...) {
  pool_analysis(function(d) {
    fit <- fit_model(d)
    list(get_estimates(fit), get_covariance(fit))
  }, df_complete, ...)
}

strict <- glm.control(epsilon = 1e-13, maxit = 100)
fit_linear <- function(d) lm(y ~ x + z, d, weights = weight)
fit_logistic <- function(d) glm(binary ~ x * arm + z, binomial, d, control = strict)
fit_poisson <- function(d) {
  glm(count ~ x + offset(log(time)), poisson, d, weights = weight, control = strict)
}
fit_negative_binomial <- function(d) {
  MASS::glm.nb(count ~ x + arm + offset(log(weight)), d, control = glm.control(1e-11, 100))
}
fit_weighted_negative_binomial <- function(d) {
  MASS::glm.nb(count ~ x + z, d, weights = weight, control = glm.control(1e-11, 100))
}
fit_ordinal <- function(d) {
  MASS::polr(ordered(grade) ~ x + arm, d, Hess = TRUE, control = list(reltol = 1e-15))
}
fit_weighted_ordinal <- function(d) {
  suppressWarnings(MASS::polr(ordered(grade) ~ x + offset(z), d, weights = weight, Hess = TRUE,
                              control = list(reltol = 1e-15)))
}
fit_multinomial <- function(d, w = rep(1, nrow(d))) {
  nnet::multinom(factor(grade) ~ x + z, d, w, Hess = TRUE, trace = FALSE, reltol = 1e-15, model = TRUE)
}
fit_cox <- function(d) coxph(Surv(year, event) ~ x + arm, d, model = TRUE)
fit_weighted_cox <- function(d, robust = FALSE) {
  coxph(Surv(year, event) ~ x + offset(z), d, weights = weight, robust = robust)
}
fit_spline <- function(d) lm(y ~ ns(x, df = 4) + z, d)
compute_clustered <- function(fit) vcovCL(fit, cluster = datasets[[1]]$site)
event_count <- sum(datasets[[1]]$event)
select_rows <- function(d) d[d$x > -0.5, ]

# Central differences, for the scores that sandwich lacks and for the delta method.
differentiate <- function(f, theta) {
  sapply(seq_along(theta), function(j) {
    step <- replace(0 * theta, j, 1e-5)
    (f(theta + step) - f(theta - step)) / 2e-5
  })
}
# The predictions of R's own method, at other parameters.
predict_at <- function(fit, theta, d) {
  if (inherits(fit, "multinom")) {
    fit$wts[fit$wts != 0] <- theta
  } else {
    fit$coefficients[] <- theta[seq_along(coef(fit))]
    if (inherits(fit, "polr")) fit$zeta[] <- theta[-seq_along(coef(fit))]
  }
  as.matrix(predict(fit, d, type = if (inherits(fit, "glm")) "response" else "probs"))
}
apply_delta_method <- function(fit, f) {
  jacobian <- differentiate(f, get_estimates(fit))
  list(f(get_estimates(fit)), jacobian %*% vcov(fit) %*% t(jacobian))
}
analyze_effects <- function(fit_model) function(d) {
  fit <- fit_model(d)
  apply_delta_method(fit, function(theta) {
    average <- function(rows) colMeans(predict_at(fit, theta, rows))
    slope <- (average(transform(d, x = x + 1e-3)) - average(transform(d, x = x - 1e-3))) / 2e-3
    by_arm <- lapply(c("a", "b", "c"), function(level) average(transform(d, arm = level)))
    as.vector(rbind(slope, by_arm[[2]] - by_arm[[1]], by_arm[[3]] - by_arm[[1]]))
  })
}

grid <- list(x = c(-4, 0.5), z = 1, arm = "b")
analyze_grid <- function(fit_model, mode = NULL) function(d) {
  fit <- fit_model(d)
  if (is.null(mode)) {
    means <- emmeans::emmeans(fit, ~x, at = grid, data = d)
  } else {
    means <- emmeans::emmeans(fit, ~ x | grade, at = grid, data = d, mode = mode)
    means <- emmeans::regrid(means, transform = "logit")
  }
  list(predict(means, type = "link"), vcov(means))
}
convert_grade <- function(d) transform(d, grade = ordered(grade))

reference <- list(
  linear_weighted = pool_model(fit_linear, row_count - 3),
  linear_hc3 = pool_model(fit_linear, row_count - 3, vcovHC),
  linear_cluster = pool_model(fit_linear, 19, compute_clustered),
  logistic_hc3 = pool_model(fit_logistic, row_count - 7, vcovHC),
  logistic_cluster = pool_model(fit_logistic, 19, compute_clustered),
  poisson_weighted = pool_model(fit_poisson, row_count - 2),
  poisson_hc3 = pool_model(fit_poisson, row_count - 2, vcovHC),
  negative_binomial = pool_model(fit_negative_binomial, row_count - 4),
  negative_binomial_hc3 = pool_model(fit_weighted_negative_binomial, row_count - 3, vcovHC),
  negative_binomial_cluster = pool_model(fit_negative_binomial, 19, compute_clustered),
  alpha = pool_analysis(function(d) {
    fit <- fit_negative_binomial(d)
    list(1 / fit$theta, (fit$SE.theta / fit$theta^2)^2)
  }, row_count - 4),
  ordinal = pool_model(fit_ordinal, row_count - 6),
  ordinal_weighted = pool_model(fit_weighted_ordinal, row_count - 4),
  ordinal_cluster = pool_model(fit_ordinal, 19, compute_clustered),
  multinomial = pool_model(fit_multinomial, row_count - 9),
  multinomial_hc0 = pool_analysis(function(d) {
    fit <- fit_multinomial(d, d$weight)
    scores <- d$weight * differentiate(function(theta) {
      log(predict_at(fit, theta, d)[cbind(seq_len(nrow(d)), d$grade + 1)])
    }, get_estimates(fit))
    list(get_estimates(fit), vcov(fit) %*% crossprod(scores) %*% vcov(fit))
  }, row_count - 9),
  cox = pool_model(fit_cox, event_count - 3),
  cox_weighted = pool_model(fit_weighted_cox, event_count - 1),
  cox_hc0 = pool_model(function(d) fit_weighted_cox(d, robust = TRUE), event_count - 1),
  cox_cluster = pool_model(fit_cox, 19, compute_clustered),
  spline = pool_model(fit_spline, row_count - 6),
  subset = pool_model(fit_spline, min(sapply(datasets, function(d) nrow(select_rows(d)))) - 6,
                      select = select_rows),
  contrast = pool_analysis(function(d) {
    means <- emmeans::emmeans(fit_logistic(d), ~arm, at = list(x = 2), data = d)
    difference <- emmeans::contrast(means, list(c_minus_b = c(0, -1, 1)))
    list(predict(difference), vcov(difference))
  }, row_count - 7),
  predict_logistic = pool_analysis(analyze_grid(fit_logistic), row_count - 7),
  predict_spline = pool_analysis(analyze_grid(fit_spline), row_count - 6),
  predict_ordinal = pool_analysis(analyze_grid(function(d) {
    MASS::polr(grade ~ x + arm, d, Hess = TRUE, control = list(reltol = 1e-15))
  }, "prob"), row_count - 6, convert_grade),
  predict_multinomial = pool_analysis(analyze_grid(function(d) {
    nnet::multinom(grade ~ x + z, d, Hess = TRUE, trace = FALSE, reltol = 1e-15)
  }, "prob"), row_count - 9, convert_grade),
  effects_logistic = pool_analysis(analyze_effects(fit_logistic), row_count - 7),
  effects_negative_binomial = pool_analysis(analyze_effects(fit_negative_binomial), row_count - 4),
  effects_ordinal = pool_analysis(analyze_effects(fit_ordinal), row_count - 6)
)
jsonlite::write_json(reference, "families.json", digits = 9, pretty = TRUE)
