"""The Transformers image processor: glue over `chunking.py`."""

from collections.abc import Sequence
from typing import Any

from transformers import BaseImageProcessor, BatchFeature

from .chunking import Chunker, pad_chunks
from .image_io import ImageSource

__all__ = ["NetraImageProcessor"]


class NetraImageProcessor(BaseImageProcessor):
    """Resizes line images and cuts them into overlapping chunks."""

    model_input_names = ["pixel_values", "chunk_mask"]

    def __init__(self, height: int = 48, chunk_width: int = 100, chunk_overlap: int = 16, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.height, self.chunk_width, self.chunk_overlap = height, chunk_width, chunk_overlap

    @property
    def chunker(self) -> Chunker:
        return Chunker(self.height, self.chunk_width, self.chunk_overlap)

    def preprocess(
        self, images: ImageSource | Sequence[ImageSource], return_tensors: str | None = None
    ) -> BatchFeature:
        """`pixel_values`, `[lines, chunks, 1, height, chunk_width]`, and `chunk_mask`, which is 0 on padding."""
        batch: Any = images if isinstance(images, list | tuple) or getattr(images, "ndim", 0) == 4 else [images]
        if len(batch) == 0:
            raise ValueError("There is no image to process")
        chunks, mask = pad_chunks([self.chunker.preprocess(image).chunks for image in batch])
        return BatchFeature({"pixel_values": chunks, "chunk_mask": mask}, tensor_type=return_tensors)
