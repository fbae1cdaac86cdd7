"""Write batchsolve's inputs, read its results, and call its library."""

from .inputs import Sweep, write_input
from .operations import (
    FailedItemsWarning,
    Plan,
    Solution,
    cholesky,
    eigh,
    inv,
    lstsq,
    slogdet,
    solve,
    svd,
)
from .results import Results, open_results
from .sparse import Csr
from .status import Status

__version__ = "0.2.0"
__all__ = [
    "Csr",
    "FailedItemsWarning",
    "Plan",
    "Results",
    "Solution",
    "Status",
    "Sweep",
    "cholesky",
    "eigh",
    "inv",
    "lstsq",
    "open_results",
    "slogdet",
    "solve",
    "svd",
    "write_input",
]
