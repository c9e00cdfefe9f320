"""`KhmerOCRPipeline(jobs=)`."""

import pytest
from isolated_python import run_python
from rendering import ROOT

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.ocr_engine import KhmerOCRPipeline

PAGE_PATH = ROOT / "examples" / "page.png"


@pytest.mark.slow
def test_process_document_gives_same_document_when_page_is_split_among_threads():
    documents = [KhmerOCRPipeline(jobs=jobs).process_document(PAGE_PATH).to_dict() for jobs in (1, 3)]
    assert documents[0]["blocks"]
    assert documents[0] == documents[1]


def test_pipeline_rejects_invalid_jobs():
    with pytest.raises(InvalidArgumentError, match="jobs must be"):
        KhmerOCRPipeline(jobs=0)


@pytest.mark.slow
def test_pipeline_works_in_parent_and_child_after_fork(tmp_path):
    code = f"""
import os, signal
from netra_ocr.ocr_engine import KhmerOCRPipeline
ocr = KhmerOCRPipeline(jobs=2)
expected = ocr.process_image({str(PAGE_PATH)!r})
pid = os.fork()
signal.alarm(120)
assert ocr.process_image({str(PAGE_PATH)!r}) == expected
del ocr
if pid:
    print(os.waitpid(pid, 0)[1])
"""
    assert run_python(code, tmp_path, []) == "0\n"
