"""Turns keywords into the text in which the library takes its options."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from .extension import extension
from .sweep import grid_lengths


@functools.cache
def _known_options() -> dict[str, bool]:
    """The name of each option in the library's table, and whether it is a flag."""
    return dict(extension().options())


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} is {value!r}; expected True or False")
    return bool(value)


def _word(keyword: str, value: Any) -> str:
    """One keyword as the library's text has it, or "" if it leaves the default."""
    name, options = keyword.replace("_", "-"), _known_options()
    if name not in options:
        raise TypeError(
            f"{name} is not an option; those are wait, {', '.join(options)}".replace("-", "_")
        )
    if value is None or value is False or value is np.False_:
        return ""
    if options[name]:
        return name if flag(keyword, value) else ""
    if name == "grid":
        value = "x".join(map(str, grid_lengths(value)))
    elif isinstance(value, tuple | list):
        value = ":".join("" if end is None else str(end) for end in value)
    word = f"{name}={value}"
    if " " in word or "\0" in word:
        raise ValueError(f"{value!r} is no value for {name}")
    return word


def option_text(keywords: Mapping[str, Any]) -> str:
    if not keywords:
        return ""
    return " ".join([_word(keyword, value) for keyword, value in keywords.items()])
