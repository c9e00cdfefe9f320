"""Recipes: TOML files that specify the model, the optimizer, the schedule and the data mixture of a training run."""

import itertools
import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from netra_ocr.errors import ConfigError, PathNotFoundError
from netra_ocr.synthesis.augmentation.styles import STYLE_WEIGHTS
from netra_ocr.synthesis.mixture import TEXT_TYPE_WEIGHTS, DataMixture

__all__ = ["Recipe", "TrainingTarget", "load_recipe"]

TrainingTarget = Literal["model", "blockwise_head", "pages", "layout"]
OptimizerName = Literal["muon", "adam"]

_BUNDLED_RECIPE_DIRECTORY = Path(__file__).parent / "recipes"
_DEFAULT_BATCH_SIZES: dict[TrainingTarget, int] = {"model": 80, "blockwise_head": 80, "pages": 5, "layout": 800}
_GPU_BATCH_SIZE_MULTIPLIER = 12


@dataclass(frozen=True)
class Recipe:
    """The configuration of a training run. The field names are the keys of a recipe file.

    Args:
        preset: The name of the recognizer's sizes. The initial checkpoint keeps its own sizes if it is wider, or if
            there is no preset.
        trains: `"model"` is the recognizer except its blockwise head, `"blockwise_head"` is that head alone,
            `"pages"` is the text detector, and `"layout"` is the layout model.
        optimizer: `"muon"` is Muon for the hidden matrices and AdamW for the rest. `"adam"` is AdamW throughout.
        learning_rate: The base learning rate.
        adam_factor: With Muon, the multiplier of `learning_rate` for the embeddings, heads and normalization layers.
        weight_decay: The decoupled weight decay.
        max_grad_norm: The gradient clipping threshold. 0 disables clipping.
        warmup_steps: The length of the linear warmup.
        schedule: The points of a piecewise linear schedule, as (fraction of the run, multiplier of `learning_rate`).
        minutes: The time limit. The run ends at this or at `max_steps`, whichever comes first. 0 disables it.
        max_steps: The step limit. 0 disables it.
        batch_size: Per process, in line chunks (default 80), page crops (5) or layout segments (800). On a GPU, the
            default is 12 times that.
        batch_uses: The number of a recognizer's steps per generated batch. All but the first replay high-loss lines.
        illegible_weight: The loss weight of a line whose CTC loss shows that it is mostly illegible.
        ema_decay: The decay per step of the moving average of the weights that is saved. 0 saves the last weights.
        fixed_norm_share: The final fraction of the run in which BatchNorm statistics are frozen, as in inference. A
            batch's own statistics are biased, since its lines have similar lengths.
        short_steps: Lines have only a few clusters for this many steps, which helps CTC to find an alignment.
        ramp_steps: The augmentation severity reaches 1 over this many steps.
        final_share: The final fraction of the run in which `mixture.final_styles` apply.
        inverted_share: The fraction of lines that is negated, as when preprocessing mistakes the paper for the ink.
        page_share: The fraction of lines that is rendered in a paragraph and cropped by the bundled text detector.
        config: Overrides of the fields of `NetraConfig`, `PageConfig` or `LayoutConfig`, according to `trains`.
        mixture: The sampling weights of the synthetic data.

    Raises:
        ConfigError: A value has the wrong type or is out of range.
    """

    preset: str | None = None
    trains: TrainingTarget = "model"
    optimizer: OptimizerName = "muon"
    learning_rate: float = 2e-3
    adam_factor: float = 1.0
    weight_decay: float = 0.03
    max_grad_norm: float = 2.0
    warmup_steps: int = 100
    schedule: Sequence[Sequence[float]] = ((0.0, 1.0), (0.4, 1.0), (1.0, 0.0))
    minutes: float | None = None
    max_steps: int | None = None
    batch_size: int | None = None
    batch_uses: int = 1
    illegible_weight: float = 1.0
    ema_decay: float = 0.0
    fixed_norm_share: float = 0.0
    short_steps: int = 0
    ramp_steps: int = 0
    final_share: float = 0.0
    inverted_share: float = 0.0
    page_share: float = 0.0
    config: dict[str, Any] = field(default_factory=dict)
    mixture: DataMixture = field(default_factory=DataMixture)

    def __post_init__(self) -> None:
        if self.preset is not None and not isinstance(self.preset, str):
            raise ConfigError(f"preset must be a string, got {self.preset!r}")
        _validate_choice("trains", self.trains, get_args(TrainingTarget))
        _validate_choice("optimizer", self.optimizer, get_args(OptimizerName))

        for key in ("learning_rate", "adam_factor", "weight_decay", "max_grad_norm"):
            _validate_non_negative_number(key, getattr(self, key))
        for key in ("warmup_steps", "short_steps", "ramp_steps"):
            _validate_integer(key, getattr(self, key), minimum=0)
        for key in ("illegible_weight", "ema_decay", "fixed_norm_share", "final_share", "inverted_share", "page_share"):
            _validate_fraction(key, getattr(self, key))
        _validate_integer("batch_uses", self.batch_uses, minimum=1)

        if self.minutes is not None:
            _validate_non_negative_number("minutes", self.minutes)
        if self.max_steps is not None:
            _validate_integer("max_steps", self.max_steps, minimum=0)
        if self.batch_size is not None:
            _validate_integer("batch_size", self.batch_size, minimum=1)

        _validate_schedule(self.schedule)
        _validate_table("config", self.config)

    def get_batch_size(self, use_cpu: bool) -> int:
        """Return `batch_size`, or its default for the device."""
        if self.batch_size is not None:
            return self.batch_size
        cpu_batch_size = _DEFAULT_BATCH_SIZES[self.trains]
        return cpu_batch_size if use_cpu else cpu_batch_size * _GPU_BATCH_SIZE_MULTIPLIER

    def get_lr_multiplier(self, step: int, progress: float) -> float:
        """Return the multiplier of `learning_rate` at `step`, when the fraction `progress` of the run is complete."""
        warmup_multiplier = min(1.0, (step + 1) / max(self.warmup_steps, 1))
        fractions, multipliers = zip(*self.schedule, strict=True)
        return warmup_multiplier * float(np.interp(progress, fractions, multipliers))


def load_recipe(name: str) -> Recipe:
    """Load a recipe, with the values of the recipe that its `extends` key names as defaults.

    Args:
        name: The name of a bundled recipe, or the path of a TOML file. In `extends`, a relative path is resolved
            from the directory of the file that contains it.

    Returns:
        The validated recipe.

    Raises:
        PathNotFoundError: `name` or an `extends` value is neither a bundled recipe nor a file.
        ConfigError: A file is not valid TOML or has an unknown key or an invalid value, or `extends` forms a cycle.
    """
    values: dict[str, Any] = {}
    recipe = Recipe()
    # Each level is validated in turn, so that an error names the file that contains the value.
    for path, overrides in reversed(_read_inheritance_chain(name)):
        values = _merge_tables(values, overrides)
        try:
            recipe = _build_recipe(values)
            if overrides.keys() & {"preset", "config"} and path.parent != _BUNDLED_RECIPE_DIRECTORY:
                # This imports Transformers, which `synth` does not otherwise need.
                from netra_ocr.training.model_config import validate_model_config

                validate_model_config(recipe.trains, recipe.preset, recipe.config)
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from error
    return recipe


def _read_inheritance_chain(name: str) -> list[tuple[Path, dict[str, Any]]]:
    """Return the path and the values of recipe `name`, then of the one that it extends, and so on."""
    chain: list[tuple[Path, dict[str, Any]]] = []
    path = _resolve_recipe_path(name, Path(), description="recipe")
    while True:
        values = _read_toml(path)
        chain.append((path, values))
        if "extends" not in values:
            return chain
        parent_name = values.pop("extends")
        if not isinstance(parent_name, str):
            raise ConfigError(f"{path}: extends must be a string, got {parent_name!r}")
        parent_path = _resolve_recipe_path(parent_name, path.parent, description=f"{path}: extends")
        if any(parent_path.samefile(visited_path) for visited_path, _ in chain):
            cycle = " -> ".join(str(visited_path) for visited_path, _ in chain)
            raise ConfigError(f"{path}: extends={parent_name!r} forms a cycle: {cycle} -> {parent_path}")
        path = parent_path


def _resolve_recipe_path(name: str, base_directory: Path, description: str) -> Path:
    bundled_paths = {path.stem: path for path in sorted(_BUNDLED_RECIPE_DIRECTORY.glob("*.toml"))}
    path = bundled_paths.get(name, base_directory / name)
    if not path.is_file():
        raise PathNotFoundError(
            f"{description}={name!r} is not a bundled recipe ({', '.join(bundled_paths)}), and {path} is not a file"
        )
    return path


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ConfigError(f"{path}: not valid UTF-8 TOML ({error})") from error


def _merge_tables(defaults: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Merge nested tables key by key. Any other value, including an array, replaces the default."""
    merged = dict(defaults)
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(defaults.get(key), dict):
            merged[key] = _merge_tables(defaults[key], value)
        else:
            merged[key] = value
    return merged


def _build_recipe(values: dict[str, Any]) -> Recipe:
    if "easy_share" in values:
        raise ConfigError(
            f"easy_share = {values['easy_share']!r} was removed together with --critic. Delete it, and set "
            "batch_uses = 2 or more to train again on the lines with a high loss"
        )
    _validate_keys(values, [recipe_field.name for recipe_field in fields(Recipe)])
    mixture = _build_mixture(values.get("mixture", {}))
    recipe_values: dict[str, Any] = values | {"mixture": mixture}
    return Recipe(**recipe_values)


def _build_mixture(values: Any) -> DataMixture:
    _validate_table("mixture", values)
    _validate_keys(values, [mixture_field.name for mixture_field in fields(DataMixture)], prefix="mixture.")
    # A text type or a style that the recipe does not list keeps its default weight.
    default_weights = {"kinds": TEXT_TYPE_WEIGHTS, "styles": STYLE_WEIGHTS}
    for key in default_weights:
        _validate_table(f"mixture.{key}", values.get(key, {}))
    return DataMixture(**_merge_tables(default_weights, values))


def _validate_keys(table: Mapping[str, Any], known_keys: Sequence[str], prefix: str = "") -> None:
    for key, value in table.items():
        if key not in known_keys:
            raise ConfigError(f"unknown key {prefix}{key} = {value!r}; expected one of {', '.join(known_keys)}")


def _validate_table(key: str, value: object) -> None:
    if not isinstance(value, dict):
        raise ConfigError(f"{key} must be a table, got {value!r}")


def _validate_choice(key: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ConfigError(f"{key} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def _validate_integer(key: str, value: object, minimum: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < minimum:
        raise ConfigError(f"{key} must be an integer of at least {minimum}, got {value!r}")


def _validate_non_negative_number(key: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ConfigError(f"{key} must be a finite number of at least 0, got {value!r}")


def _validate_fraction(key: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ConfigError(f"{key} must be a number in [0, 1], got {value!r}")


def _validate_schedule(schedule: object) -> None:
    if not isinstance(schedule, list | tuple) or not schedule:
        raise ConfigError(f"schedule must be a non-empty array of [fraction, multiplier] pairs, got {schedule!r}")
    for index, point in enumerate(schedule):
        if not isinstance(point, list | tuple) or len(point) != 2:
            raise ConfigError(f"schedule[{index}] must be a [fraction, multiplier] pair, got {point!r}")
        _validate_fraction(f"the fraction of schedule[{index}]", point[0])
        _validate_non_negative_number(f"the multiplier of schedule[{index}]", point[1])
    if any(later[0] < earlier[0] for earlier, later in itertools.pairwise(schedule)):
        raise ConfigError(f"the fractions of schedule must be in ascending order, got {schedule!r}")
