"""Loaders for each dataset format."""
