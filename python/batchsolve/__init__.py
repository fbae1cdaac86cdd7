"""Write batchsolve's inputs, read its results, and call its library."""

from .inputs import Sweep, write_input
from .results import Results, Status, open_results

__all__ = ["Results", "Status", "Sweep", "open_results", "write_input"]
