"""`netra-ocr finetune` as a script, for launchers, debuggers and profilers that require a file path."""

import sys

from netra_ocr.cli import main

if __name__ == "__main__":
    sys.exit(main(["finetune", *sys.argv[1:]]))
