"""The Transformers image processor, a thin wrapper of `chunking.py`."""

from collections.abc import Sequence
from typing import Any

from transformers import BaseImageProcessor, BatchFeature

from .bundled_names import resolve_bundled_name
from .chunking import Chunker, pad_chunks
from .exceptions import InvalidArgumentError
from .image_io import ImageSource

__all__ = ["NetraImageProcessor"]

_BATCH_NDIM = 4


class NetraImageProcessor(BaseImageProcessor):
    """Deskews, resizes and standardizes line images, and splits them into overlapping chunks.

    Args:
        height: The height to which a line is resized, in pixels.
        chunk_width: The width of a chunk.
        chunk_overlap: The width that adjacent chunks have in common.
        **kwargs: Passed to `BaseImageProcessor`.
    """

    model_input_names = ["pixel_values", "chunk_mask"]

    def __init__(self, height: int = 48, chunk_width: int = 100, chunk_overlap: int = 16, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.height = height
        self.chunk_width = chunk_width
        self.chunk_overlap = chunk_overlap

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load the image processor from a directory, a Hub id or a bundled checkpoint, such as `"netra/ocr-1"`."""
        return super().from_pretrained(resolve_bundled_name(pretrained_model_name_or_path), *args, **kwargs)

    @property
    def chunker(self) -> Chunker:
        return Chunker(self.height, self.chunk_width, self.chunk_overlap)

    def preprocess(
        self, images: ImageSource | Sequence[ImageSource], return_tensors: str | None = None
    ) -> BatchFeature:
        """Convert line images to a padded batch.

        Args:
            images: One image, a list or tuple of images, or a 4-dimensional array.
            return_tensors: `"pt"` for PyTorch tensors. The default is NumPy arrays.

        Returns:
            `pixel_values`, `[lines, chunks, 1, height, chunk_width]`, and `chunk_mask`, `[lines, chunks]`, which is 0
            on padding.

        Raises:
            ImageError: If an image cannot be loaded or exceeds a size limit.
            InvalidArgumentError: If `images` is empty.
        """
        is_batch = isinstance(images, list | tuple) or getattr(images, "ndim", 0) == _BATCH_NDIM
        batch: Any = images if is_batch else [images]
        if len(batch) == 0:
            raise InvalidArgumentError("images is empty; expected at least one image")
        pixel_values, chunk_mask = pad_chunks([self.chunker.preprocess(image).chunks for image in batch])
        return BatchFeature({"pixel_values": pixel_values, "chunk_mask": chunk_mask}, tensor_type=return_tensors)
