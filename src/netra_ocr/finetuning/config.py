"""The options of a fine-tuning run."""

from dataclasses import dataclass

__all__ = ["FineTuningConfig"]


@dataclass(frozen=True)
class FineTuningConfig:
    """The options of `finetune`.

    Args:
        max_steps: The number of steps. The default is proportional to the number of training samples.
        learning_rate: The default is that of the recipe `finetune` or `finetune-lora`.
        lora: Train LoRA adapters of rank 16 with peft, and merge them into the weights at the end.
        use_replay: Use replay with self-distillation against catastrophic forgetting.
        seed: The seed of the training data and of the initialization.
    """

    max_steps: int | None = None
    learning_rate: float | None = None
    lora: bool = False
    use_replay: bool = True
    seed: int = 0

    def serialize(self) -> str:
        """Return the text that is hashed into the run's fingerprint.

        This is a stored format, independent of the class and field names. Any change to it prevents interrupted
        runs from resuming.
        """
        return (
            f"Settings(max_steps={self.max_steps!r}, learning_rate={self.learning_rate!r}, lora={self.lora!r}, "
            f"remember={self.use_replay!r}, seed={self.seed!r})"
        )
