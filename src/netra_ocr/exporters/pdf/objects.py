"""Typed access to PDF objects, in which any entry may be missing or of the wrong type."""

from collections.abc import Iterable, Iterator
from typing import Any

from pikepdf import Array, Dictionary, Stream

__all__ = ["ObjectId", "copy_dictionary", "get_dictionary", "get_entry", "get_list", "iterate_dictionaries"]

# An indirect object's number and generation.
ObjectId = tuple[int, int]


def get_entry(container: Any, *keys: Any) -> Any:
    """Follow `keys` through nested dictionaries, and return None if one is missing."""
    for key in keys:
        if not isinstance(container, Dictionary | Stream):
            return None
        container = container.get(key)
    return container


def get_dictionary(container: Any, *keys: Any) -> Any:
    """Return the dictionary at `keys`, or a new empty one."""
    value = get_entry(container, *keys)
    return value if isinstance(value, Dictionary) else Dictionary()


def get_list(container: Any, *keys: Any) -> list[Any]:
    """Return the elements of the array at `keys`. A single value counts as an array of one."""
    value = get_entry(container, *keys)
    if value is None:
        return []
    return list(value) if isinstance(value, Array) else [value]


def copy_dictionary(dictionary: Any) -> Any:
    """Return a shallow copy without null entries, so that a dictionary shared between pages can be changed for one."""
    return Dictionary({key: value for key, value in dictionary.items() if value is not None})


def iterate_dictionaries(roots: Iterable[Any], keys: Iterable[Any] | None = None) -> Iterator[Any]:
    """Yield once each dictionary or stream that is reachable from `roots`, through `keys` only if they are given."""
    pending = list(roots)
    visited = set()
    while pending:
        node = pending.pop()
        if not isinstance(node, Array | Dictionary | Stream) or node.objgen in visited:
            continue
        if node.is_indirect:
            visited.add(node.objgen)
        if isinstance(node, Array):
            pending.extend(node)
            continue
        pending += [node.get(key) for key in (node.keys() if keys is None else keys)]
        yield node
