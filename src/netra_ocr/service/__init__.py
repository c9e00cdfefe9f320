"""The HTTP service behind `netra-ocr serve`. It needs the `[serve]` extra, but neither Gradio nor PyTorch."""
