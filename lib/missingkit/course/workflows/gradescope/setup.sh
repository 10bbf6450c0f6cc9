#!/usr/bin/env bash
# Gradescope runs this once, from /autograder/source, when it builds the autograder's image.
set -euo pipefail
cd "$(dirname "$0")"

if ! command -v uv > /dev/null; then
    apt-get update
    apt-get install --yes libseccomp2 python3-pip
    python3 -m pip install --target ../uv uv
    PATH="$PWD/../uv/bin:$PATH"
fi

# Kernels run as another user, who cannot read uv's default directory under /root.
umask 022
export UV_PYTHON_INSTALL_DIR="$(dirname "$PWD")/python"

# The Python and the libraries that the instructor grades with.
version="$(cat python-version)"
uv python find --system "$version" > /dev/null || uv python install "$version"
uv venv --python "$(readlink -f "$(uv python find --system "$version")")" ../venv
uv pip install --python ../venv --constraint constraints.txt ./package

# Compiles the modules now, and not again for each submission.
../venv/bin/python -c "import missingkit.course.workflows.autograder, scipy.stats, seaborn"
