"""Datasets of labeled text lines: loading from the supported formats, validation and splitting."""

from netra_ocr.data.loading import load_dataset, load_samples, scan_dataset
from netra_ocr.data.samples import LabeledSample, ValidationIssue

__all__ = ["LabeledSample", "ValidationIssue", "load_dataset", "load_samples", "scan_dataset"]
