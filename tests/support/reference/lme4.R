suppressMessages({library(lme4); library(jsonlite); library(numDeriv)})
d <- read.csv("tests/support/reference/mixed_data.csv")
formulas <- c("y ~ x + w + (1 | school)", "y ~ x * w + (1 + x | school)", "y ~ x + (1 + x + v | school)",
 "y ~ x + (1 + x || school)", "y ~ x + (0 + x | school)", "y ~ x + (1 | school) + (0 + x + v | school)", "y ~ g + (g | school)",
 "y ~ (1 | school)", "y ~ I(x > 0) + w + (1 + I(x > 0) | school)", "noise ~ x + w + (1 | school)", "noise ~ x + (1 + x | school)", "y ~ v + (1 + v | school)")
control <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10), calc.derivs = FALSE)
out <- lapply(formulas, function(f) {
  fit <- suppressMessages(lmer(as.formula(f), d, control = control))
  vc <- as.data.frame(VarCorr(fit)); res <- vc$grp == "Residual"
  # Satterthwaite's df from the unprofiled deviance in (theta, sigma)
  X <- getME(fit, "X"); Z <- as.matrix(getME(fit, "Z")); y <- getME(fit, "y"); Lt <- getME(fit, "Lambdat"); ind <- getME(fit, "Lind")
  parts <- function(par) { k <- length(par); Lt@x <- par[ind]; V <- par[k]^2 * (diag(nrow(X)) + tcrossprod(Z %*% t(as.matrix(Lt))))
    R <- chol(V); Xs <- backsolve(R, X, transpose = TRUE); ys <- backsolve(R, y, transpose = TRUE); I <- crossprod(Xs)
    list(dev = 2 * sum(log(diag(R))) + c(determinant(I)$modulus) + sum(qr.resid(qr(Xs), ys)^2), v = diag(solve(I))) }
  par <- c(getME(fit, "theta"), sigma(fit))
  H <- hessian(function(p) parts(p)$dev, par, method.args = list(d = 1e-2, eps = 1e-3, zero.tol = 1e-3, r = 2)); G <- jacobian(function(p) parts(p)$v, par)
  df <- parts(par)$v^2 / diag(G %*% MASS::ginv(H, tol = 1e-7) %*% t(G))
  list(formula = unbox(f), estimate = unname(fixef(fit)), std_error = unname(sqrt(diag(as.matrix(vcov(fit))))), df = unname(df),
    components = c(vc$vcov[is.na(vc$var2) & !res], vc$vcov[!is.na(vc$var2)], vc$vcov[res]), is_boundary = unbox(isSingular(fit)))
})
write(toJSON(list(source = unbox(paste0("lme4 ", packageVersion("lme4"), " by REML on mixed_data.csv, which is synthetic. df is Satterthwaite's, from numDeriv's derivatives of the dense REML deviance at lme4's estimates. components are the variances, the covariances, and the residual variance.")), fits = out), digits = 9, pretty = TRUE), "tests/support/reference/lme4.json")
