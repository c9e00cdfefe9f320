"""Utilities that do not depend on OCR."""
