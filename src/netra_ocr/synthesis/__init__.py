"""Synthetic training data, rendered from a user-supplied corpus and fonts.

A seed determines the output, so reordering the calls to a `RandomGenerator` changes every sample.
"""
