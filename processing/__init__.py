"""Image preprocessing and decoding for text lines. Importing this package does not load Transformers."""
