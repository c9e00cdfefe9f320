"""Recognition of many files: scheduling, resuming and writing outputs."""
