"""Turns keywords into the text in which the library takes its options, and the arrays it binds."""

import functools
import re
from collections.abc import Mapping
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .extension import extension
from .sweep import grid_lengths

_TAKE_ARRAYS = ("scale", "shift", "offset", "project", "weights", "row_weights", "mask", "sizes")
_NOT_PLAIN = (*_TAKE_ARRAYS, "ragged", "mean_over", "sum_over")
_TAKE_LISTS = ("rows", "mean-over", "sum-over")


class Options(NamedTuple):
    text: str = ""
    arrays: Mapping[str, Any] = {}  # the options that are arrays
    makes_complex: bool = False  # a number in the text makes A complex
    is_ragged: bool = False
    named_axes: tuple[str, tuple[str, ...]] | None = None  # an option of sums, and its dimensions

    def value_of(self, name: str) -> str | None:
        """The value that the text gives an option."""
        words = dict(word.partition("=")[::2] for word in self.text.split())
        return words.get(name)

    def adding(self, word: str) -> "Options":
        return self._replace(text=f"{self.text} {word}")


_NONE = Options()


@functools.cache
def _known_options() -> dict[str, bool]:
    """The name of each option in the library's table, and whether it is a flag."""
    return dict(extension().options())


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} is {value!r}; expected True or False")
    return bool(value)


def _list_text(keyword: str, value: Any) -> str:
    """`value` is one whole number, or a sequence or an array of them."""
    numbers = np.atleast_1d(value.tolist() if hasattr(value, "tolist") else value)
    if numbers.ndim != 1 or numbers.size == 0 or numbers.dtype.kind not in "iu":
        raise ValueError(f"{keyword} is {value!r}; expected one or more whole numbers")
    return ",".join(map(str, numbers.tolist()))


def _value_text(keyword: str, name: str, value: Any) -> str:
    if name == "grid":
        return "x".join(map(str, grid_lengths(value)))
    if name in _TAKE_LISTS and not isinstance(value, str):
        return _list_text(keyword, value)
    if isinstance(value, tuple | list):
        return ":".join("" if end is None else str(end) for end in value)
    # The shortest text of a float32 would be read as another float64.
    is_exact = name in _TAKE_ARRAYS and isinstance(value, np.generic)
    return str(value.item() if is_exact else value)


def _word(keyword: str, value: Any) -> str:
    """One keyword as the library's text has it, or "" if it leaves the default."""
    name, options = keyword.replace("_", "-"), _known_options()
    if name not in options and keyword not in _TAKE_ARRAYS:
        names = ", ".join(
            dict.fromkeys(each.replace("-", "_") for each in [*options, *_TAKE_ARRAYS])
        )
        raise TypeError(
            f"{name} is not an option; those are wait, ragged, {names}".replace("-", "_")
        )
    if value is None or value is False or value is np.False_:
        return ""
    if name not in options:
        raise ValueError(f"{name} is {value!r}; expected an array")
    if options[name]:
        return name if flag(keyword, value) else ""
    word = f"{name}={_value_text(keyword, name, value)}"
    if " " in word or "\0" in word:
        raise ValueError(f"{value!r} is no value for {name}")
    return word


def option_text(keywords: Mapping[str, Any]) -> str:
    return " ".join([_word(keyword, value) for keyword, value in keywords.items()])


def listed_rows(text: str) -> NDArray[np.int64]:
    """The rows in the text of options that the library has accepted."""
    word = next(word for word in text.split() if word.startswith("rows="))
    return np.array(word.removeprefix("rows=").split(","), np.int64)


def _is_array(name: str, value: Any) -> bool:
    if name not in _TAKE_ARRAYS or value is None or isinstance(value, str | bool):
        return False
    return name not in ("scale", "shift") or not isinstance(value, Number)


def _names_in(axes: Any) -> tuple[str, ...]:
    """The dimensions that an option of sums names, if it gives names and not numbers."""
    listed = [axes] if isinstance(axes, str) else axes
    if not isinstance(listed, list | tuple) or not all(isinstance(each, str) for each in listed):
        return ()
    return () if re.fullmatch(r"all|[-0-9,]*", ",".join(listed)) else tuple(listed)


def read_options(keywords: Mapping[str, Any]) -> Options:
    if not keywords:
        return _NONE
    if keywords.keys().isdisjoint(_NOT_PLAIN):
        return Options(option_text(keywords))
    others = {name: value for name, value in keywords.items() if not _is_array(name, value)}
    arrays = {name.replace("_", "-"): keywords[name] for name in keywords if name not in others}
    factors = [str(others.get(name, "")) for name in ("scale", "shift")]
    makes_complex = any(each.rstrip(")").endswith(("j", "J", "i")) for each in factors)
    is_ragged = flag("ragged", others.pop("ragged", None) or False)
    named_axes = None
    for keyword in ("mean_over", "sum_over"):
        if not named_axes and (names := _names_in(others.get(keyword))):
            named_axes = keyword.replace("_", "-"), names
            del others[keyword]
    return Options(option_text(others), arrays, makes_complex, is_ragged, named_axes)
