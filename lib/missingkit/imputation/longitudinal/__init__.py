"""Imputation of a trial's repeated visits, under MAR or by reference to a control group."""
