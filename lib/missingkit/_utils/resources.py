"""Location of the bundled lectures, assignments, Stan programs and datasets."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]

# A wheel contains them inside the package; a checkout has them at the repository root.
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent.parent
