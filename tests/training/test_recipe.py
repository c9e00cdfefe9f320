import re
from dataclasses import fields

import pytest
from rendering import ROOT

from netra_ocr.errors import ConfigError, PathNotFoundError
from netra_ocr.synthesis.generator import DataMixture
from netra_ocr.training.recipe import Recipe, load_recipe

BUNDLED_RECIPES = sorted(path.stem for path in (ROOT / "src/netra_ocr/training/recipes").glob("*.toml"))


def write_recipe(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return str(path)


@pytest.mark.parametrize("name", BUNDLED_RECIPES)
def test_load_recipe_accepts_bundled_recipe(name):
    assert load_recipe(name) != Recipe()


def test_load_recipe_accepts_recipes_of_training_script():
    names = re.findall(r"--recipe (\S+)", (ROOT / "scripts/train_checkpoints.sh").read_text())
    assert {load_recipe(name).trains for name in names} == {"model", "blockwise_head", "pages", "layout"}


def test_get_lr_multiplier_follows_published_schedule():
    recipe = load_recipe("published")
    learning_rates = [recipe.learning_rate * recipe.get_lr_multiplier(999, progress) for progress in (0, 0.15, 0.3, 1)]
    assert recipe.optimizer == "adam"
    assert learning_rates == pytest.approx([1e-4, 1e-4, 1e-5, 1e-6])


@pytest.mark.parametrize(
    ("setting", "expected_message"),
    [
        ("learning_rat = 1", "unknown key learning_rat = 1"),
        ('optimizer = "sgd"', "optimizer .*'sgd'"),
        ("[mixture.kinds]\npoem = 1", "mixture.kinds .*poem"),
        ("minutes =", "not valid UTF-8 TOML"),
        ("minutes = -1", "minutes .*got -1"),
        ("minutes = nan", "minutes .*got nan"),
        ('learning_rate = "1e-3"', "learning_rate .*got '1e-3'"),
        ("learning_rate = inf", "learning_rate .*got inf"),
        ("learning_rate = { value = 1 }", "learning_rate .*got {'value': 1}"),
        ("weight_decay = true", "weight_decay .*got True"),
        ("max_steps = 2.5", "max_steps .*got 2.5"),
        ("batch_size = 0", "batch_size .*got 0"),
        ("batch_uses = 0", "batch_uses .*got 0"),
        ("warmup_steps = -1", "warmup_steps .*got -1"),
        ("easy_share = 0.1", "easy_share = 0.1 was removed together with --critic.*batch_uses"),
        ("ema_decay = 2", "ema_decay .*got 2"),
        ("[mixture.styles]\nsepia = 1", "mixture.styles .*sepia"),
        ("page_share = 1.5", "page_share .*got 1.5"),
        ('trains = ["model"]', r"trains .*got \['model'\]"),
        ("preset = 1", "preset .*got 1"),
        ("schedule = []", r"schedule .*got \[\]"),
        ("schedule = [0.0, 1.0]", r"schedule\[0\] .*got 0.0"),
        ("schedule = [[0, 1], [100, 0]]", r"schedule\[1\] .*got 100"),
        ("schedule = [[0, 1], [1, -1]]", r"schedule\[1\] .*got -1"),
        ("schedule = [[1, 0], [0, 1]]", "schedule must be in ascending order"),
        ("config = 3", "config must be a table, got 3"),
        ("mixture = 3", "mixture must be a table, got 3"),
        ("[mixture]\nkinds = 3", "mixture.kinds must be a table, got 3"),
        ("[mixture]\nscenes = 0.1", "unknown key mixture.scenes = 0.1"),
        ("[mixture]\nscene_share = 2", "scene_share.*2"),
        pytest.param('preset = "huge"', "preset .*got 'huge'", marks=pytest.mark.slow),
        pytest.param("[config]\nwidth = 3", "unknown key config.width = 3", marks=pytest.mark.slow),
        pytest.param('[config]\nhidden_size = "64"', "hidden_size .*got '64'", marks=pytest.mark.slow),
        pytest.param("[config]\nhidden_size = 66", "multiple of num_attention_heads=4, got 66", marks=pytest.mark.slow),
        pytest.param('trains = "pages"\n[config]\nhidden_size = 64', "field of PageConfig", marks=pytest.mark.slow),
    ],
)
def test_load_recipe_names_file_key_and_value_when_invalid(tmp_path, setting, expected_message):
    path = write_recipe(tmp_path / "mine.toml", 'extends = "mini"', setting)
    with pytest.raises(ConfigError, match=rf"mine\.toml: .*{expected_message}"):
        load_recipe(path)


def test_load_recipe_names_parent_file_when_inherited_value_is_invalid(tmp_path):
    write_recipe(tmp_path / "parent.toml", "minutes = -1")
    path = write_recipe(tmp_path / "child.toml", 'extends = "parent.toml"')
    with pytest.raises(ConfigError, match=r"parent\.toml: minutes"):
        load_recipe(path)


def test_load_recipe_resolves_extends_from_recipe_directory(tmp_path, monkeypatch):
    write_recipe(tmp_path / "recipes/base.toml", 'extends = "mini"', "minutes = 7", "[mixture.kinds]", "money = 20")
    write_recipe(tmp_path / "recipes/shared/middle.toml", 'extends = "../base.toml"', "[mixture.kinds]", "date = 30")
    write_recipe(tmp_path / "recipes/child.toml", 'extends = "shared/middle.toml"', "warmup_steps = 5")
    write_recipe(tmp_path / "shared/middle.toml", "minutes = 99")
    monkeypatch.chdir(tmp_path)

    recipe = load_recipe("recipes/child.toml")

    assert (recipe.preset, recipe.minutes, recipe.warmup_steps) == ("ocr-1-mini", 7, 5)
    assert recipe.mixture.kinds == load_recipe("mini").mixture.kinds | {"money": 20, "date": 30}


@pytest.mark.parametrize("parent_name", ["first.toml", "second.toml", "nested/../first.toml"])
def test_load_recipe_raises_when_extends_forms_cycle(tmp_path, parent_name):
    (tmp_path / "nested").mkdir()
    path = write_recipe(tmp_path / "first.toml", 'extends = "second.toml"')
    write_recipe(tmp_path / "second.toml", f'extends = "{parent_name}"')
    with pytest.raises(ConfigError, match=r"forms a cycle: .*first\.toml -> .*second\.toml -> "):
        load_recipe(path)


@pytest.mark.parametrize(("value", "error_class"), [('"missing.toml"', PathNotFoundError), ("3", ConfigError)])
def test_load_recipe_raises_when_extends_is_invalid(tmp_path, value, error_class):
    path = write_recipe(tmp_path / "mine.toml", f"extends = {value}")
    with pytest.raises(error_class, match=r"mine\.toml: extends"):
        load_recipe(path)


def test_load_recipe_accepts_zero_to_disable_inherited_limit(tmp_path):
    recipe = load_recipe(write_recipe(tmp_path / "mine.toml", 'extends = "mini"', "minutes = 0", "max_steps = 10"))
    assert (recipe.minutes, recipe.max_steps) == (0, 10)


@pytest.mark.parametrize(("flag", "value"), [("--minutes", "-1.0"), ("--max-steps", "-5"), ("--batch-size", "0")])
def test_train_command_names_key_and_value_when_override_is_invalid(run_cli, tmp_path, flag, value):
    status, _, stderr = run_cli("train", "--corpus", tmp_path, "--fonts", tmp_path, "-o", tmp_path / "run", flag, value)
    key = flag.removeprefix("--").replace("-", "_")
    assert status == 1
    assert re.search(f"{key} must be .*, got {value}", stderr)


def test_recipe_keys_are_documented():
    documentation = (ROOT / "docs/training.md").read_text("utf-8")
    documented_keys = set(re.findall(r"^\| `(\w+)` \|", documentation, re.MULTILINE))
    assert {field.name for field in fields(Recipe) + fields(DataMixture)} <= documented_keys
