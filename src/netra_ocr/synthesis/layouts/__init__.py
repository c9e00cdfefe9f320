"""Synthetic page layouts for the layout model: labeled boxes and text, without pixels.

Lengths are in units of the body text's line height. Components emit their segments in reading order.
"""
