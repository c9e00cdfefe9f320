"""Page recognition on ONNX Runtime: from a page image to blocks of text."""
