import importlib.metadata

import pytest

import netra_ocr
from netra_ocr.cli import main


def test_version_matches_package_metadata(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"netra-ocr {netra_ocr.__version__}\n"
    assert netra_ocr.__version__ == importlib.metadata.version("netra-ocr")


@pytest.mark.parametrize("arguments", [["missing.png"], ["--line", "missing.png"], ["--pages", "x", "a.png"]])
def test_main_prints_traceback_only_when_verbose(run_cli, arguments):
    status, _, quiet_stderr = run_cli("read", *arguments)
    assert status == 1
    assert "Traceback" not in quiet_stderr
    for command in (["--verbose", "read"], ["read", "-v"]):
        status, _, stderr = run_cli(*command, *arguments)
        assert status == 1
        assert stderr.startswith(quiet_stderr)
        assert "Traceback" in stderr
