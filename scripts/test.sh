#!/usr/bin/env bash
# Set up if need be, and run the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
bash scripts/setup.sh
OMP_NUM_THREADS=1 exec .venv/bin/python -m pytest -n auto --maxprocesses 4 --dist loadfile "$@"
