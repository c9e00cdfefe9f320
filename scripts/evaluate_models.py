"""`netra-ocr evaluate` as a script, for launchers, debuggers and profilers that want a file."""

import sys

from netra_ocr.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
