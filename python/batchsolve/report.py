"""Draws a one-page picture of an output: residuals, failed items and the spectrum."""

import argparse
import itertools
import math
import os
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from .results import Results, open_results
from .status import Status

_MOST_NUMBERS = 2_000_000  # larger results are sampled evenly
_GRAYS = {Status.SKIPPED: "darkgray", Status.PENDING: "lightgray"}
_STRETCHES, _MOST_LINES = 100, 8
# The first of these that an output has stands for its spectrum.
_SPECTRA = {
    "eigenvalues": "Eigenvalue",
    "S": "Singular value",
    "rcond": "Reciprocal condition number",
    "logdet": "log det",
    "rank": "Rank",
    "eigenvalues_mean": "Mean eigenvalue",
    "eigenvalues_sum": "Sum of eigenvalues",
    "S_mean": "Mean singular value",
    "S_sum": "Sum of singular values",
}


def _sample(results: Results, name: str) -> tuple[NDArray[Any], str]:
    """The numbers of the items that are ok, and a note if they are not all."""
    dataset = results[name]
    step = max(math.ceil(math.prod(dataset.shape) / _MOST_NUMBERS), 1)
    if step == 1 or not results.batch_shape:
        return np.ma.compressed(dataset[()]), ""
    steps = [min(step, results.batch_shape[0])]
    for length in results.batch_shape[1:]:
        steps.append(min(math.ceil(step / math.prod(steps)), length))
    return dataset[
        tuple(slice(None, None, each) for each in steps)
    ].compressed(), f" (1 item in {math.prod(steps)})"


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, ha="center", va="center", color="gray", transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def _histogram(axes: Axes, values: NDArray[Any], logarithmic: bool) -> None:
    if logarithmic:
        decades = np.log10(values[values > 0].astype(float))
        low, high = (decades.min(), decades.max()) if decades.size else (-17, -16)
        edges = np.logspace(low - 0.05, high + 0.05, 60)
        axes.hist(np.maximum(values, edges[0]), list(edges))
        axes.set_xscale("log")
    else:
        axes.hist(values.astype(float), 120)


def _draw_residuals(axes: Axes, results: Results) -> None:
    axes.set_title("Residuals")
    residuals, note = _sample(results, "residual") if "residual" in results else (np.zeros(0), "")
    if residuals.size == 0:
        _say(axes, "no item is ok" if "residual" in results else "not checked")
        return
    _histogram(axes, residuals, logarithmic=True)
    tolerance = results.options["tolerance"]
    axes.set(title=f"Residuals{note}", xlabel="Backward error", ylabel="Items")
    if tolerance:  # each size has its own
        label = f"tolerance, {tolerance:.2g}"
        axes.axvline(tolerance, color="firebrick", linestyle="--", label=label)
        axes.legend()


def _draw_failures(axes: Axes, results: Results) -> None:
    status = results.status.ravel()
    axes.set_title("Items that are not ok")
    if not status.any():
        _say(axes, "none")
        return
    edges = np.unique(np.linspace(0, status.size, _STRETCHES + 1).round().astype(int))
    below = np.zeros(len(edges) - 1)
    for kind in list(Status)[1:]:
        counts = np.add.reduceat(status == kind, edges[:-1], dtype=np.int64)
        if counts.any():
            color = _GRAYS.get(kind, f"C{kind.value}")
            label = f"{kind.name.lower()}: {counts.sum():,}"
            axes.bar(
                edges[:-1],
                counts,
                np.diff(edges),
                bottom=below,
                align="edge",
                color=color,
                label=label,
            )
            below += counts
    axes.set(xlim=(0, status.size), xlabel="Item of the flattened batch", ylabel="Items")
    axes.locator_params(integer=True)
    axes.legend()


def _draw_stored_histogram(axes: Axes, results: Results) -> None:
    """The first few sums get a line each. A single sum also shows its first few projections."""
    axes.set_title("Histogram")
    if results.count == 0 or (results.status == Status.PENDING).all():
        _say(axes, "nothing to show")
        return
    edges = np.asarray(results["edges"])
    indices = list(itertools.islice(np.ndindex(results.batch_shape), _MOST_LINES))
    for index in indices:
        axes.stairs(
            results["histogram"][index].filled(np.nan),
            edges,
            label=f"sum {list(index)}" if index else "all values",
        )
    if results.count == 1 and "projections_histogram" in results:
        for row, line in enumerate(results["projections_histogram"][indices[0]][:_MOST_LINES]):
            axes.stairs(line.filled(np.nan), edges, linewidth=0.6, label=f"projection {row}")
    name = "Singular value" if results.operation == "svd" else "Eigenvalue"
    axes.set(xlabel=name, ylabel="Values in a bin")
    axes.legend(fontsize="small", ncols=2)


def _draw_spectrum(axes: Axes, results: Results) -> None:
    if "histogram" in results:
        _draw_stored_histogram(axes, results)
        return
    name = next((name for name in _SPECTRA if name in results), None)
    values, note = _sample(results, name) if name else (np.zeros(0), "")
    axes.set_title(f"Spectrum{note}" if name in ("eigenvalues", "S") else f"Matrices{note}")
    if name is None or values.size == 0:
        _say(axes, "nothing to show")
        return
    _histogram(axes, values, logarithmic=name == "rcond")
    axes.set(xlabel=_SPECTRA[name], ylabel="Count")


def _course(results: Results, name: str) -> NDArray[Any]:
    """The least, mean and largest number of a few lines, at each index of the first axis."""
    dataset, rank = results[name], len(results.batch_shape)
    columns = math.prod(dataset.shape[rank:])
    lines = np.unique(np.linspace(0, columns - 1, _MOST_LINES).round().astype(int))
    step = max(_MOST_NUMBERS // max(math.prod(dataset.shape[1:]), 1), 1)
    pieces = []
    for first in range(0, len(dataset), step):
        block = dataset[first : first + step]
        block = block.reshape(len(block), -1, columns)[..., lines]
        block = (abs(block) if block.dtype.kind == "c" else block).astype(float)
        pieces.append(np.ma.stack([block.min(1), block.mean(1), block.max(1)]).filled(np.nan))
    return np.concatenate(pieces, axis=1)


def _draw_course(axes: Axes, results: Results, against: str) -> None:
    """A line is a mean over the further batch axes, and its band is their range."""
    places = results.along_first_axis(against)
    order = np.argsort(places, kind="stable") if places.dtype.kind != "U" else slice(None)
    others = (name for name in results if name not in ("residual", "count", "rows", "edges"))
    name = next((name for name in ("histogram", *_SPECTRA) if name in results), None) or next(
        others
    )
    axes.set_title(f"{name} against {against}", parse_math=False)
    axes.set_xlabel(against, parse_math=False)
    if math.prod(results[name].shape) == 0:
        _say(axes, "nothing to show")
        return
    if places.dtype.kind == "U":
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        names = [text.replace("$", r"\$") for text in places]
        axes.xaxis.set_major_formatter(lambda at, _: names[int(at)] if 0 <= at < len(names) else "")
        places = np.arange(len(names))
    if name == "histogram":
        edges, counts = np.asarray(results["edges"]), results[name][()]
        counts = counts.reshape(len(places), -1, len(edges) - 1).mean(1)
        known = order if isinstance(order, slice) else order[np.isfinite(places[order])]
        axes.pcolormesh(
            places[known], (edges[:-1] + edges[1:]) / 2, counts[known].T, shading="nearest"
        )
        axes.set_ylabel("Singular value" if results.operation == "svd" else "Eigenvalue")
        return
    for least, mean, largest in _course(results, name)[:, order].transpose(2, 0, 1):
        axes.plot(places[order], mean, marker=".", markersize=2)
        axes.fill_between(places[order], least, largest, alpha=0.2)
    axes.set(ylabel=_SPECTRA.get(name, name), yscale="log" if name == "rcond" else "linear")


def draw_report(
    output: str | os.PathLike[str], picture: str | os.PathLike[str], against: str | None = None
) -> None:
    """The name of the `picture` decides its format, such as PNG.

    For an output of many files, `against` names an attribute of theirs, such as "time", against
    which the results are plotted.
    """
    figure = Figure(figsize=(8.3, 10), layout="constrained")
    with open_results(output) as results:
        made, ok = results.attributes, results.status_counts().get("ok", 0)
        unit = ("sum" if "count" in results else "item") + "s" * (results.count != 1)
        figure.suptitle(
            f"{os.path.basename(output)}: "
            f"{results.operation} of {results.count:,} {unit}, {ok:,} ok\n"
            f"{made['method']} on the {made['device']}, started {made['started']}",
            parse_math=False,
        )
        _draw_residuals(figure.add_subplot(3, 1, 1), results)
        _draw_failures(figure.add_subplot(3, 1, 2), results)
        if against:
            _draw_course(figure.add_subplot(3, 1, 3), results, against)
        else:
            _draw_spectrum(figure.add_subplot(3, 1, 3), results)
    figure.savefig(picture, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="an output of batchsolve, finished or partial")
    parser.add_argument("picture", help="such as report.png")
    parser.add_argument("--against", metavar="NAME", help="an attribute of its files, such as time")
    arguments = parser.parse_args()
    try:
        draw_report(arguments.output, arguments.picture, arguments.against)
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
