"""`python -m netra_ocr.cli`, which is what `torchrun -m` and `accelerate launch -m` need."""

import sys

from netra_ocr.cli import main

sys.exit(main())
