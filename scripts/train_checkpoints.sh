#!/usr/bin/env bash
# Train the four checkpoints into runs/. Arguments, such as --corpus and --fonts, are passed to `netra-ocr train`.
# Run it again to resume. LAUNCH="torchrun --nproc-per-node 2 -m" uses two processes, and GPU=1 the recipe for a GPU.
# DRAFT_SCANS=PATH names real lines with draft labels, which are relabeled for the last stage of the recognizers.
set -euo pipefail

# Usage: train_stage NAME ARGUMENTS... A stage that has finished is skipped.
train_stage() {
    local output_directory=runs/$1
    shift
    [ -f "$output_directory/config.json" ] || ${LAUNCH:-python -m} netra_ocr.cli train -o "$output_directory" "$@"
}

train_stage mini-base --recipe mini "$@"
train_stage mini-polished --recipe polish --init runs/mini-base --seed 4 "$@"
train_stage mini-fields --recipe fields --init runs/mini-polished --seed 5 "$@"

scan_arguments=()
if [ -n "${DRAFT_SCANS:-}" ]; then
    if [ ! -d runs/scans ]; then
        rm -rf runs/scans.partial
        python "$(dirname "$0")/relabel_scans.py" "$DRAFT_SCANS" --model runs/mini-fields -o runs/scans.partial
        mv runs/scans.partial runs/scans
    fi
    scan_arguments=(--scans runs/scans)
fi

if [ -n "${GPU:-}" ]; then
    train_stage wide-base --recipe gpu --init runs/mini-fields --student runs/mini-fields --seed 12 \
        "${scan_arguments[@]}" "$@"
    final_mini=runs/wide-base/student
else
    train_stage mini-final --recipe polish --init runs/mini-fields --seed 11 "${scan_arguments[@]}" "$@"
    train_stage wide-base --recipe wide --init runs/mini-final --seed 2 "${scan_arguments[@]}" "$@"
    final_mini=runs/mini-final
fi
train_stage ocr-1-mini --recipe blockwise --init "$final_mini" --seed 1 "$@"
netra-ocr export runs/ocr-1-mini
train_stage ocr-1 --recipe blockwise --init runs/wide-base --seed 3 "$@"
train_stage page-1 --recipe pages "$@"
netra-ocr export runs/page-1
train_stage layout-base --recipe layout "$@"
train_stage layout-1 --recipe layout-anneal --init runs/layout-base --seed 1 "$@"
netra-ocr export runs/layout-1
