"""Adapters for other programs and frameworks."""
