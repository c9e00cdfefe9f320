"""The size limits of an input file."""

__all__ = ["MAX_PAGES", "MAX_SIDE"]

MAX_PAGES = 10_000
# In pixels: the maximum width and height of a page.
MAX_SIDE = 32_000
