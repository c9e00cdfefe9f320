"""Text detection: lines, ruling lines and figures."""
