# Writes tables.json. Run it in this directory, with mice, lavaan and jsonlite.
suppressPackageStartupMessages({library(mice); library(lavaan)})
completed <- read.csv("airquality_completed.csv")
datasets <- split(completed, completed$imputation)
tabulate_pooled <- function(fits) summary(pool(fits))[c("estimate", "std.error", "df")]
describe <- function(x) c(mean(x), sd(x), quantile(x, c(0.5, 0.25, 0.75), names = FALSE))

subset_fits <- lapply(datasets, function(d) lm(Ozone ~ Wind + Temp, subset(d, Solar.R > 150)))
# The auxiliary column is correlated with the predictors and the residual (a saturated model).
fiml <- parameterEstimates(sem(
  "Ozone ~ Solar.R + Wind; Solar.R ~~ Wind; Temp ~~ Ozone + Solar.R + Wind",
  transform(airquality, Ozone = Ozone / 10, Solar.R = Solar.R / 10),
  missing = "ml", fixed.x = FALSE, information = "observed"
))
fiml <- rbind(subset(fiml, lhs == "Ozone" & op == "~1"), subset(fiml, op == "~"))

jsonlite::write_json(list(
  versions = sapply(c("mice", "lavaan"), function(x) paste(x, packageVersion(x))),
  assigned = tabulate_pooled(lapply(datasets, function(d) {
    lm(Temp ~ high + Wind, transform(d, high = Ozone > 60))
  })),
  subset = summary(pool(subset_fits, dfcom = min(sapply(subset_fits, df.residual))))[
    c("estimate", "std.error", "df")
  ],
  ozone_if_sunny = rowMeans(sapply(datasets, function(d) describe(d$Ozone[d$Solar.R > 150]))),
  fiml = list(estimate = fiml$est * c(10, 1, 10), std_error = fiml$se * c(10, 1, 10))
), "tables.json", digits = 8, pretty = TRUE, dataframe = "columns")
