#!/usr/bin/env bash
# Install what the tests need: Debian or Ubuntu packages, and everything else into .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(libfribidi0 fonts-khmeros fonts-dejavu-core poppler-utils tesseract-ocr tesseract-ocr-khm chromium curl)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

version=$(cat .python-version)
if [[ $(.venv/bin/python --version 2>/dev/null) != "Python $version."* ]]; then
    "python$version" -m venv --clear .venv
fi

if ! cmp -s pyproject.toml .venv/installed.toml; then
    .venv/bin/pip install -q -e ".[dev]"
    cp pyproject.toml .venv/installed.toml
fi
