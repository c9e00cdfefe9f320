"""Synthetic pages for the text detection model.

The detector learns the position of text and not its content, so lines are cropped from cached text strips.
"""
