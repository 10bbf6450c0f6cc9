"""Missingness patterns."""

import numpy as np
import pandas as pd

from missingkit.data.columns import check_data_frame


def patterns(data: pd.DataFrame) -> pd.DataFrame:
    """Count the rows with each missingness pattern.

    Parameters
    ----------
    data : pandas.DataFrame
        The incomplete dataset.

    Returns
    -------
    pandas.DataFrame
        One row for each pattern, most frequent first. True means missing. ``rows`` counts the rows
        with the pattern, and ``holes`` the missing values in one such row. Either name gets a
        trailing underscore if ``data`` has a column with that name.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.patterns(mk.load_dataset("height_weight_mar"))
             weight  height    sex  rows  holes
    pattern
    0          True   False  False   397      1
    1         False   False  False   110      0
    """
    check_data_frame(data)
    masks, _, row_counts = group_by_pattern(data.isna().to_numpy())
    missing_counts = masks.sum(axis=1)
    frame = pd.DataFrame(masks, columns=data.columns)
    for name, values in {"rows": row_counts, "holes": missing_counts}.items():
        while name in frame:
            name += "_"
        frame[name] = values
    order = np.lexsort([missing_counts, -row_counts])
    return frame.iloc[order].reset_index(drop=True).rename_axis("pattern")


def group_by_pattern(missing_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct rows of ``missing_mask``, each row's index in them, and their counts."""
    bits = np.ascontiguousarray(np.packbits(missing_mask, axis=1))
    keys = bits.view(f"V{bits.shape[1]}").ravel()
    _, first_indices, pattern_indices, counts = np.unique(keys, True, True, True)
    return missing_mask[first_indices], pattern_indices, counts
