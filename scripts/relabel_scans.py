"""Label real lines with a recognizer, and keep those on which its CTC head and its decoder agree."""

import argparse
import sys
from pathlib import Path

import torch

from netra_ocr.checkpoint_io import build_processor, load_vocabulary
from netra_ocr.data import load_samples
from netra_ocr.errors import NetraError
from netra_ocr.hub import resolve_checkpoint
from netra_ocr.modeling_netra import NetraForTextRecognition
from netra_ocr.processing.image_io import load_image
from netra_ocr.synthesis.generator import Sample
from netra_ocr.synthesis.mixture import SCAN_TEXT_TYPE
from netra_ocr.training.relabeling import Relabeler
from netra_ocr.utils.output_directory import require_empty_directory


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="lines with draft labels, in any dataset format that finetune accepts")
    parser.add_argument("--model", default="ocr-1", help="a directory, bundled model or Hub id (default: ocr-1)")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new or empty directory")
    parser.add_argument(
        "--keep-labels", action="store_true", help="otherwise keep a line with its own label, if that is plausible"
    )
    return parser.parse_args()


def load_relabeler(model_name: str) -> Relabeler:
    checkpoint_directory = resolve_checkpoint(model_name)
    model = NetraForTextRecognition.from_pretrained(checkpoint_directory, dtype=torch.float32)
    torch.nn.Module.to(model, "cuda" if torch.cuda.is_available() else "cpu")
    return Relabeler(model, build_processor(model.config, load_vocabulary(checkpoint_directory)))


def main() -> None:
    args = parse_arguments()
    require_empty_directory(args.output)
    samples = load_samples(args.data)
    relabeler = load_relabeler(args.model)
    args.output.mkdir(parents=True, exist_ok=True)
    kept_count = 0
    changed_count = 0
    for index, sample in enumerate(samples):
        image = load_image(sample.image)
        label = relabeler.relabel(image, sample.text if args.keep_labels else "")
        if label is not None:
            Sample(image, label, SCAN_TEXT_TYPE).save(args.output / f"{index:06}.png")
            kept_count += 1
            changed_count += label != sample.text
    print(f"Kept {kept_count:,} of {len(samples):,} lines in {args.output}; {changed_count:,} have a new label")


if __name__ == "__main__":
    try:
        main()
    except NetraError as error:
        sys.exit(str(error))
