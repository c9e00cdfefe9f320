"""The Trainer callback that tracks a run's progress and enforces its time and step limits."""

import time
from typing import Any

import torch
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.trainer_callback import ExportableState

from netra_ocr.errors import ConfigError

__all__ = ["TrainingLimitCallback", "migrate_callback_states"]

_CHECKPOINT_INTERVAL_SECONDS = 300
# A longer step means that the process was suspended, as when a laptop sleeps. The excess is not counted.
_MAX_STEP_SECONDS = 30
# Trainer stores a callback's state under its class name. Earlier releases stored this callback under this one.
_LEGACY_STATE_KEY = "Budget"


class TrainingLimitCallback(TrainerCallback, ExportableState):
    """Stops training after `minutes` or `max_steps`, and requests a checkpoint every five minutes.

    The names of the class and of its attributes are stored in `trainer_state.json`.

    Args:
        minutes: The time limit. `None` or 0 disables it.
        max_steps: The step limit. `None` or 0 disables it.
        seconds: The training time that has already elapsed, when resuming.
        step: The number of completed steps, when resuming.

    Raises:
        ConfigError: Both limits are disabled.
    """

    def __init__(self, minutes: float | None, max_steps: int | None, seconds: float = 0.0, step: int = 0) -> None:
        if not minutes and not max_steps:
            raise ConfigError(
                f"Either minutes or max_steps must be positive, got minutes={minutes}, max_steps={max_steps}. "
                "Pass --minutes or --max-steps"
            )
        self.minutes = minutes
        self.max_steps = max_steps
        self.seconds = seconds
        self.step = step
        self._last_step_time = time.monotonic()

    @property
    def progress(self) -> float:
        """The completed fraction of the run, by the limit that is closer to being reached."""
        time_fraction = self.seconds / (60 * self.minutes) if self.minutes else 0.0
        step_fraction = self.step / self.max_steps if self.max_steps else 0.0
        return max(time_fraction, step_fraction)

    def state(self) -> dict[str, Any]:
        return {
            "args": {"minutes": self.minutes, "max_steps": self.max_steps},
            "attributes": {"seconds": self.seconds, "step": self.step},
        }

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        # Trainer looks this callback up in the resumed state when it saves the next checkpoint.
        callback_states: Any = state.stateful_callbacks
        migrate_callback_states(callback_states)
        self._last_step_time = time.monotonic()

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        now = time.monotonic()
        previous_seconds = self.seconds
        self.seconds += min(now - self._last_step_time, _MAX_STEP_SECONDS)
        if args.world_size > 1:
            # All ranks must use the same learning rate and stop at the same step, so they use rank 0's clock.
            shared_seconds = torch.tensor(self.seconds, dtype=torch.float64, device=args.device)
            torch.distributed.broadcast(shared_seconds, src=0)
            self.seconds = shared_seconds.item()
        self._last_step_time = now
        self.step = state.global_step

        if self.progress >= 1:
            control.should_training_stop = True
            control.should_save = True
        elif self.seconds // _CHECKPOINT_INTERVAL_SECONDS > previous_seconds // _CHECKPOINT_INTERVAL_SECONDS:
            control.should_save = True


def migrate_callback_states(callback_states: dict[str, Any]) -> None:
    """Rename the legacy key of `TrainingLimitCallback` in a trainer state's `stateful_callbacks`, in place."""
    if _LEGACY_STATE_KEY in callback_states:
        callback_states[TrainingLimitCallback.__name__] = callback_states.pop(_LEGACY_STATE_KEY)
