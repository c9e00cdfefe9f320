"""Tests in headless Chromium. They are a package, so that they can share one server and one browser."""
