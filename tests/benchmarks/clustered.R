# Prints the CPU seconds that mice, lme4 and mitml take for the job in clustered_speed.py.
# Usage: Rscript clustered.R datasets/school_scores.csv
suppressPackageStartupMessages({library(mice); library(lme4); library(mitml)})
data <- read.csv(commandArgs(TRUE)[1], na.strings = "")
predictors <- 3 * make.predictorMatrix(data)  # 3: the column and its cluster mean
predictors[, "school"] <- -2
predictors["school", ] <- 0
timing <- system.time({
  imp <- mice(data, m = 20, maxit = 10, method = c("", "", "2l.pan", "2l.pan"), predictorMatrix = predictors, printFlag = FALSE)
  testEstimates(lapply(complete(imp, "all"), function(d) lmer(written ~ course + male + (1 | school), d)))
})
cat(timing[["user.self"]], "\n")
