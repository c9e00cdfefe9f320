"""The shipped checkpoints, installed as `netra_ocr.checkpoint`."""
