import pytest
from rendering import KHMER

from netra_ocr.errors import DatasetError
from netra_ocr.synthesis.corpus import Corpus


def test_corpus_names_file_when_not_utf8(tmp_path):
    (tmp_path / "wide.txt").write_text(KHMER[0], "utf-16")
    with pytest.raises(DatasetError, match=r"wide\.txt: not UTF-8"):
        Corpus(tmp_path)
