"""Khmer clusters, text normalization and the tokenizer. Importing this package does not load Transformers."""
