"""What a picture shows."""

import matplotlib.image
import numpy as np


def bars_of(axes):
    """The left edge, right edge and height of each bar."""
    bars = [(bar.get_x(), bar.get_x() + bar.get_width(), bar.get_height()) for bar in axes.patches]
    return np.reshape(bars, (-1, 3)).T


def assert_histogram(axes, values):
    """Its bars, which are in view, count these values."""
    left, right, heights = bars_of(axes)
    assert heights.sum() == np.size(values) > 0
    low, high = axes.get_xlim()
    assert low <= left[0] < right[-1] <= high
    # Zeros go into the first bar of a logarithmic axis. Rounding may move a value over an edge.
    values = np.sort(np.maximum(values, left[0]), axis=None).astype(float)
    slack = 1e-6 * (right - left)
    fewest, most = (np.searchsorted(values, right + side * slack) for side in (-1, 1))
    assert np.all((fewest <= heights.cumsum()) & (heights.cumsum() <= most))


def has_color(picture, axes):
    """Whether the file has any inside these axes, legend aside. Frames, grids and text are gray."""
    pixels = matplotlib.image.imread(picture)[::-1, :, :3]
    colored, figure = np.ptp(pixels, axis=-1) > 0.2, axes.figure
    figure.draw_without_rendering()

    def area(artist, margin):
        box = artist.get_window_extent().padded(margin).get_points()
        (x0, y0), (x1, y1) = (box * len(pixels) / figure.bbox.height).astype(int)
        return np.s_[y0:y1, x0:x1]

    if legend := axes.get_legend():
        colored[area(legend, 3)] = False
    return colored[area(axes, -3)].any()
