# Times R's mice, and prints "JOB SECONDS" for each job. imputation_speed.py runs this.
# Usage: Rscript mice.R TABLES JOB...
# Start-up, loading packages and reading the table are not timed. Every job uses 5 iterations, mice's default.
suppressPackageStartupMessages(library(mice))
args <- commandArgs(TRUE)

impute_fit_pool <- function(data, m, formula, ...) {
  imp <- mice(data, m = m, maxit = 5, printFlag = FALSE, ...)
  summary(pool(lapply(complete(imp, "all"), function(d) lm(formula, d))))
}
time_dataset <- function(name, m, formula, ...) {
  data <- read.csv(file.path(args[1], paste0(name, ".csv")), na.strings = "", stringsAsFactors = TRUE)
  system.time(impute_fit_pool(data, m, formula, ...))
}
jobs <- list(
  lecture = function() time_dataset("lecture", 100, weight ~ height * sex),
  survey = function() time_dataset("survey", 20, wages ~ education + age + sex + language),
  large = function() time_dataset("large", 5, x0 ~ x1 + x2 + x3),
  simulation = function() system.time(for (r in 1:200) {
    x <- rnorm(100); y <- x + rnorm(100); x[runif(100) < 0.5] <- NA
    impute_fit_pool(data.frame(x, y), 5, y ~ x, method = "norm")
  }),
  wide = function() time_dataset("wide", 5, x0 ~ x1 + x2 + x3),
  levels = function() time_dataset("levels", 5, x0 ~ x1 + x2 + x3),
  binary = function() time_dataset("binary", 5, x0 ~ x1 + x2 + x3)
)
invisible(impute_fit_pool(nhanes2, 2, bmi ~ age))  # loads the packages that mice calls
for (job in args[-1]) cat(job, jobs[[job]]()[["elapsed"]], "\n")
