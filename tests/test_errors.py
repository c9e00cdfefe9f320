import pytest

from netra_ocr import errors


@pytest.mark.parametrize("name", sorted(set(errors.__all__) - {"NetraError"}))
def test_error_derives_from_base_and_builtin(name):
    error_class = getattr(errors, name)
    assert issubclass(error_class, errors.NetraError)
    assert issubclass(error_class, ValueError | OSError | RuntimeError)
