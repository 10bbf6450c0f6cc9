"""Score a plain nbgrader test cell from its outputs."""

import math
import re
from typing import Any


def score_test_cell(outputs: list[dict[str, Any]], points: float) -> float:
    """Return the score out of ``points``: 0 for an error, and a final number as partial credit.

    Unlike in nbgrader, a warning does not lower the score, and a final False or NaN scores 0.
    """
    if any(output["output_type"] == "error" for output in outputs):
        return 0.0
    results = [output for output in outputs if output["output_type"] == "execute_result"]
    if not results:
        return points
    text = str(results[-1].get("data", {}).get("text/plain", "")).strip()
    text = re.sub(r"^(?:np\.\w+|array)\((.*)\)$", r"\1", text)
    if text in ("False", "np.False_"):
        return 0.0
    try:
        value = float(text)
    except ValueError:
        return points
    if math.isnan(value):
        return 0.0
    return value if 0 <= value <= points else points
