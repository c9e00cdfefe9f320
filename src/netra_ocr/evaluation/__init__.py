"""Evaluation of recognized text against labels: metrics, engine comparison and reports."""

from pathlib import Path

__all__ = ["METRIC"]

# The path to pass to `evaluate.load`.
METRIC = str(Path(__file__).with_name("evaluate_module.py"))
