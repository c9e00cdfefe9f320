"""Layout analysis with a learned model: block types, reading order, line breaks and tables."""
