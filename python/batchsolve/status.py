"""What became of an item."""

import enum

import numpy as np
from numpy.typing import NDArray


class Status(enum.IntEnum):
    OK = 0
    NONFINITE = 1
    NOT_HERMITIAN = 2
    NOT_POSITIVE_DEFINITE = 3
    SINGULAR = 4
    ILL_CONDITIONED = 5
    NO_CONVERGENCE = 6
    INACCURATE = 7
    SKIPPED = 8
    UNDEFINED = 9
    PENDING = 255


def count_statuses(statuses: NDArray[np.uint8]) -> dict[str, int]:
    """By name, for those that occur."""
    possible = range(statuses.min(initial=Status.PENDING.value), int(statuses.max(initial=0)) + 1)
    counts = {
        each: np.count_nonzero(statuses == each.value) for each in Status if each.value in possible
    }
    return {status.name.lower(): int(count) for status, count in counts.items() if count}
