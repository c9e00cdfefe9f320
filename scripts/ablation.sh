#!/usr/bin/env bash
# Usage: ablation.sh TEST_SET ARGUMENTS...
# Train ocr-1-mini with the SE, VGG and ResNet encoders on the same samples, and evaluate all three on TEST_SET.
# ARGUMENTS are passed to `netra-ocr train`: --corpus, --fonts and --labelled. Run it again to resume.
set -euo pipefail
test_set=$1
output_directory=${RUNS:-runs/ablation}
shift

for recipe in mini ablation-vgg ablation-resnet; do
    [ -f "$output_directory/$recipe/config.json" ] ||
        netra-ocr train --recipe "$recipe" --max-steps "${STEPS:-1000}" -o "$output_directory/$recipe" "$@"
done
netra-ocr evaluate "$test_set" --model "$output_directory"/{mini,ablation-vgg,ablation-resnet} \
    --no-decoders -o "$output_directory"
