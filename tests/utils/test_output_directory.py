"""The check that an output directory is new or empty."""

import pytest

from netra_ocr.errors import OutputExistsError
from netra_ocr.utils.output_directory import require_empty_directory


def test_require_empty_directory_raises_only_when_path_has_data(tmp_path):
    require_empty_directory(tmp_path)
    require_empty_directory(tmp_path / "new")

    (tmp_path / "file").touch()
    with pytest.raises(OutputExistsError, match="is not empty"):
        require_empty_directory(tmp_path)
    with pytest.raises(OutputExistsError, match="is a file"):
        require_empty_directory(tmp_path / "file")
