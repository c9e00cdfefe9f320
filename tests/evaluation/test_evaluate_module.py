import pytest

from netra_ocr.evaluation import METRIC


@pytest.mark.slow
def test_metric_module_loads_offline(tmp_path, monkeypatch):
    import evaluate

    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("evaluate.load opened a connection"))
    metric = evaluate.load(METRIC, cache_dir=tmp_path)
    scores = metric.compute(predictions=["ស្រ្តី “a”", "ab cd"], references=['ស្ត្រី"a"', "ab ce"])
    assert (scores["cer"], scores["wer"], scores["exact_match"]) == pytest.approx((100 / 13, 100, 50))
    assert scores["cer_interval"] == [0, 25]
