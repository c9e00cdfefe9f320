"""The arguments of `serve`."""

import pytest

from netra_ocr.app import serve

pytestmark = pytest.mark.slow


def test_serve_rejects_data_directory_when_host_is_not_loopback(tmp_path):
    with pytest.raises(ValueError, match="host must be '127.0.0.1', got 'not-loopback.invalid'"):
        serve(host="not-loopback.invalid", data_directory=tmp_path)
