import pytest

from netra_ocr.synthesis.generator import LineGenerator


@pytest.fixture(scope="session")
def line_generator(sources):
    return LineGenerator(sources)
