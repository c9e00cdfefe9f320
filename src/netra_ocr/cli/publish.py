"""Upload a checkpoint to the Hugging Face Hub, with its model card, remote code and ONNX export."""

import argparse
from pathlib import Path

from netra_ocr.hub import resolve_checkpoint
from netra_ocr.utils.console import print_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a directory, a bundled model's name, or the checkout's space/")
    parser.add_argument("repo_id", metavar="REPO_ID", help="the repository, such as your-name/your-model")
    parser.add_argument("--public", action="store_true", help="create the repository as public (default: private)")


def run(args: argparse.Namespace) -> int:
    from netra_ocr.publishing import publish_checkpoint, publish_space

    is_space = Path(args.checkpoint, "app.py").is_file()
    if is_space:
        repo_url = publish_space(Path(args.checkpoint), args.repo_id, args.public)
    else:
        repo_url = publish_checkpoint(resolve_checkpoint(args.checkpoint), args.repo_id, args.public)
    print_text(repo_url)
    return 0
