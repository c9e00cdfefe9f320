import shutil

import pytest
from hypothesis import settings
from rendering import FONT_FILES, SENTENCES, SYSTEM_FONTS

import netra_ocr

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def state_directory(tmp_path_factory):
    """Keeps the records of `read -o FILE` out of the user's home directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    from netra_ocr.synthesis.generator import SynthesisSources

    corpus, fonts = tmp_path_factory.mktemp("corpus"), tmp_path_factory.mktemp("fonts")
    (corpus / "km.txt").write_text("\n".join(SENTENCES[:16]), "utf-8")
    (corpus / "en.txt").write_text("\n".join(SENTENCES[16:]), "utf-8")
    for name in FONT_FILES.values():
        shutil.copy(SYSTEM_FONTS / name, fonts)
    return SynthesisSources(corpus, fonts)


@pytest.fixture(scope="session")
def mini_checkpoint():
    return str(netra_ocr.checkpoint_path("ocr-1-mini"))


@pytest.fixture(scope="session")
def model(mini_checkpoint):
    from transformers import AutoModel

    import netra_ocr.modeling_netra  # noqa: F401

    return AutoModel.from_pretrained(mini_checkpoint)


@pytest.fixture(scope="session")
def processor(mini_checkpoint, model):
    from transformers import AutoProcessor

    return AutoProcessor.from_pretrained(mini_checkpoint)


@pytest.fixture(scope="session")
def torch_pipeline(mini_checkpoint, model):
    from transformers import pipeline

    return pipeline("text-recognition", model=mini_checkpoint)


@pytest.fixture(scope="session")
def ocr():
    from netra_ocr.ocr_engine import KhmerOCRPipeline

    return KhmerOCRPipeline()


@pytest.fixture
def run_cli(capfd):
    """Runs `netra-ocr`, and returns its exit status, stdout and stderr."""
    from netra_ocr.cli import main

    def run(*arguments):
        capfd.readouterr()
        return main([str(argument) for argument in arguments]), *capfd.readouterr()

    return run
