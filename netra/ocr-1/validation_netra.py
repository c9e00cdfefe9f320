"""Type and range rules for the fields of a configuration."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

__all__ = [
    "BOOLEAN",
    "NON_NEGATIVE_INTEGER",
    "NON_NEGATIVE_NUMBER",
    "POSITIVE_INTEGER",
    "POSITIVE_NUMBER",
    "PROBABILITY",
    "FieldRule",
    "create_choice_rule",
    "create_integer_rule",
    "create_list_rule",
]


@dataclass(frozen=True)
class FieldRule:
    """The values that one field accepts.

    Args:
        description: Completes the sentence "The field must be ...".
        accepts: Returns whether a value is valid.
    """

    description: str
    accepts: Callable[[Any], bool]

    def validate(self, name: str, value: Any, error_class: type[ValueError] = ValueError) -> None:
        """Raise `error_class`, naming the field and its value, unless `value` is valid."""
        if not self.accepts(value):
            raise error_class(f"{name} must be {self.description}, got {value!r}")


def _is_integer(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _is_finite_number(value: Any) -> bool:
    return _is_integer(value) or (isinstance(value, float) and math.isfinite(value))


def create_integer_rule(minimum: int) -> FieldRule:
    return FieldRule(f"an integer >= {minimum}", lambda value: _is_integer(value) and value >= minimum)


def create_choice_rule(*choices: str) -> FieldRule:
    return FieldRule(f"one of {', '.join(map(repr, choices))}", lambda value: value in choices)


def create_list_rule(item_rule: FieldRule, min_length: int, max_length: int) -> FieldRule:
    """Return a rule for a list or tuple of `min_length` to `max_length` items that each satisfy `item_rule`."""

    def accepts(value: Any) -> bool:
        if not isinstance(value, list | tuple):
            return False
        return min_length <= len(value) <= max_length and all(item_rule.accepts(item) for item in value)

    length = str(min_length) if min_length == max_length else f"{min_length} to {max_length}"
    return FieldRule(f"a list of {length} items, each {item_rule.description}", accepts)


BOOLEAN = FieldRule("a boolean", lambda value: isinstance(value, bool))
NON_NEGATIVE_INTEGER = create_integer_rule(0)
POSITIVE_INTEGER = create_integer_rule(1)
NON_NEGATIVE_NUMBER = FieldRule("a finite number >= 0", lambda value: _is_finite_number(value) and value >= 0)
POSITIVE_NUMBER = FieldRule("a finite number > 0", lambda value: _is_finite_number(value) and value > 0)
PROBABILITY = FieldRule("a number in [0, 1]", lambda value: _is_finite_number(value) and 0 <= value <= 1)
