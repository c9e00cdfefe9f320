"""`netra-ocr publish` as a script, for launchers, debuggers and profilers that need a file path."""

import sys

from netra_ocr.cli import main

if __name__ == "__main__":
    sys.exit(main(["publish", *sys.argv[1:]]))
