"""Imputations as one long CSV file, in the layout of mice's ``complete(imp, "long", TRUE)``.

Column ``.imp`` is 0 for the incomplete dataset and then 1 to m. Column ``.id`` labels the rows.
"""
