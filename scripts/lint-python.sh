#!/usr/bin/env bash
# Lints and type-checks the Python files. Where ruff or mypy is missing, it installs both into .tools/.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.tools/python/bin:$PATH"

if ! ruff --version >/dev/null 2>&1 || ! mypy --version >/dev/null 2>&1; then
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix .tools/python --override-channels --channel conda-forge 'ruff=0.16' 'mypy=2.3'
  else
    python3 -m venv .tools/python
    .tools/python/bin/pip install --quiet 'ruff==0.16.*' 'mypy==2.3.*'
  fi
fi

ruff check .
ruff format --check .
# Each folder is a program of its own, and several have modules of the same name.
git ls-files --cached --others --exclude-standard '*.py' | grep -v '^test/' | xargs -n 1 dirname | sort -u | while read -r folder; do
  mypy --no-error-summary "$folder"/*.py
done
