"""The layout model's sampler, dataset, network and export."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import netra_ocr.assets
from netra_ocr import checkpoint_path
from netra_ocr.errors import ConfigError
from netra_ocr.onnx_export import export_model
from netra_ocr.onnx_export.layout_model import export_layout_model
from netra_ocr.pages.layout.features import PageGeometry, compute_features
from netra_ocr.pages.layout.labels import Label, SegmentType
from netra_ocr.pages.layout.modeling_layout import LayoutConfig, LayoutModel
from netra_ocr.pages.layout.predictor import LayoutPredictor
from netra_ocr.synthesis.generator import SynthesisSources
from netra_ocr.synthesis.layouts.genres import GENRES
from netra_ocr.synthesis.layouts.sampler import sample_layout
from netra_ocr.synthesis.layouts.text import TextPool
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.training.layout_dataset import LayoutDataset, collate_layouts
from netra_ocr.training.recipe import load_recipe
from netra_ocr.training.train import train

pytestmark = pytest.mark.slow

TEXT_POOL = TextPool("ប្រជាជនខ្មែរ ចូលចិត្តអានសៀវភៅ។ " * 40, "The people of the province like to read books. " * 40)


@given(st.sampled_from(list(GENRES)), st.integers(0, 10**6))
def test_sample_layout_returns_consistent_labels(genre, seed):
    geometry, labels = sample_layout(RandomGenerator(seed), TEXT_POOL, genre)
    assert all(np.isfinite(features).all() for features in compute_features(geometry))
    ordered = labels[labels[:, Label.TYPE] != SegmentType.NOISE]
    assert ordered[:, Label.ORDER].tolist() == list(range(len(ordered)))
    assert ((ordered[:, Label.TABLE] >= 0) == (ordered[:, Label.TYPE] == SegmentType.TABLE)).all()
    for label in (Label.LINE, Label.BLOCK):
        runs = [value for value, _ in itertools.groupby(ordered[:, label])]
        assert len(runs) == len(set(runs))


def test_compute_features_is_scale_invariant():
    page, _ = sample_layout(RandomGenerator(0), TEXT_POOL, "invoice")
    scaled = PageGeometry(**{name: value if name == "texts" else 32 * value for name, value in vars(page).items()})
    for actual, expected in zip(compute_features(scaled), compute_features(page), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_layout_dataset_resumes_at_first_step():
    expected = next(itertools.islice(LayoutDataset(TEXT_POOL, 60, "seed"), 35, None))
    torch.testing.assert_close(next(iter(LayoutDataset(TEXT_POOL, 60, "seed", first_step=35))), expected)


def test_layout_model_ignores_padding():
    torch.manual_seed(0)
    model = LayoutModel(LayoutConfig()).eval()
    short, long = (sample_layout(RandomGenerator(1), TEXT_POOL, genre) for genre in ("card", "columns"))
    alone = model(**collate_layouts([short]))
    padded = model(**collate_layouts([short, long]))
    count = alone.token_logits.shape[1]
    assert count < padded.token_logits.shape[1]
    torch.testing.assert_close(padded.token_logits[:1, :count], alone.token_logits, atol=1e-4, rtol=0)
    torch.testing.assert_close(padded.pair_logits[:1, :, :count, :count], alone.pair_logits, atol=1e-4, rtol=0)


def test_layout_model_overfits_one_batch():
    torch.manual_seed(0)
    model = LayoutModel(LayoutConfig(num_hidden_layers=1))
    batch = collate_layouts([sample_layout(RandomGenerator(2), TEXT_POOL, "receipt")])
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    initial_loss = model(**batch).loss.item()
    for _ in range(40):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    assert model(**batch).loss.item() < initial_loss / 4


def test_train_writes_a_layout_model_that_exports(tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "khmer.txt").write_text(TEXT_POOL.khmer[:200], "utf-8")
    (tmp_path / "corpus" / "english.txt").write_text(TEXT_POOL.english[:200], "utf-8")
    sources = SynthesisSources(tmp_path / "corpus", Path(netra_ocr.assets.__file__).parent)
    train(replace(load_recipe("layout"), max_steps=2, batch_size=60), sources, tmp_path / "model")
    export_model(tmp_path / "model", tmp_path / "model" / "onnx")
    page, _ = sample_layout(RandomGenerator(0), TEXT_POOL)
    assert LayoutPredictor(tmp_path / "model").predict(page).types.shape == (len(page.boxes), len(SegmentType))


def test_export_layout_model_reproduces_the_shipped_graph(tmp_path):
    export_layout_model(checkpoint_path("layout-1"), tmp_path)
    page, _ = sample_layout(RandomGenerator(3), TEXT_POOL, "invoice")
    actual = LayoutPredictor(tmp_path).predict(page)
    expected = LayoutPredictor().predict(page)
    np.testing.assert_allclose(actual.types, expected.types, atol=1e-3)
    np.testing.assert_allclose(actual.relations, expected.relations, atol=1e-3)


def test_load_recipe_validates_the_layout_config(tmp_path):
    (tmp_path / "recipe.toml").write_text('extends = "layout"\n[config]\nhidden_size = 50\n', "utf-8")
    with pytest.raises(ConfigError, match="hidden_size must be a multiple of num_attention_heads=4, got 50"):
        load_recipe(str(tmp_path / "recipe.toml"))
