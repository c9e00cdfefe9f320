"""PDF input: rendering, embedded text, form fields and integrity checks."""
