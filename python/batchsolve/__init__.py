"""Write batchsolve's inputs, read its results, and call its library."""

from .factors import Factors, factor
from .inputs import write_input
from .operations import (
    cholesky,
    eig,
    eigh,
    expm,
    inv,
    logm,
    lstsq,
    pinv,
    powm,
    qr,
    slogdet,
    solve,
    sqrtm,
    svd,
)
from .plans import Plan, clear_cache
from .program import run
from .results import Results, open_results
from .solution import FailedItemsWarning, Solution
from .sparse import Csr
from .status import Status
from .sweep import Sweep
from .version import VERSION

__version__ = VERSION
__all__ = [
    "Csr",
    "Factors",
    "FailedItemsWarning",
    "Plan",
    "Results",
    "Solution",
    "Status",
    "Sweep",
    "cholesky",
    "clear_cache",
    "eig",
    "eigh",
    "expm",
    "factor",
    "inv",
    "logm",
    "lstsq",
    "open_results",
    "pinv",
    "powm",
    "qr",
    "run",
    "slogdet",
    "solve",
    "sqrtm",
    "svd",
    "write_input",
]
