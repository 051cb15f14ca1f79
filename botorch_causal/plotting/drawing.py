"""Drawing labelled boxes, styled edges and a legend on matplotlib axes."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from botorch_causal.plotting.axes import new_axes
from botorch_causal.plotting.layout import Edge, lay_out

MAX_NODES = 300
MAX_EDGES = 1000

# Lengths are in points, which are also the axes' data units.
_POINTS_PER_INCH = 72
_FONT_SIZE = 10.0
_LINE_HEIGHT = 12.0
_BOX_PADDING = np.array([14.0, 9.0])
_CORNER = 5.0
_HEAD_LENGTH = 6.5
_MARGIN = 4.0
_LEGEND_COLUMN_WIDTH = 115.0
_WRAP_CHARACTERS = 16
_MOST_ENLARGED = 1.3
_HINTING_SLACK = 1.05  # small text is snapped to whole pixels, which can widen it


class Stroke(NamedTuple):
    """How an edge is drawn."""

    colour: str
    width: float = 1.2
    dashes: str = "solid"
    arrow: bool = True

    def line(self, scale: float = 1.0) -> dict[str, Any]:
        return {"color": self.colour, "linewidth": scale * self.width, "linestyle": self.dashes}


def draw(
    names: Sequence[Hashable],
    strokes: dict[Edge, Stroke],
    legend: dict[str, Stroke],
    ax: Axes | None,
    resize: bool,
) -> Axes:
    """Lay a graph out and draw it.

    Args:
        names: The nodes' names.
        strokes: The edges by node index, those that most need to point down first.
        legend: What each kind of stroke means.
        ax: Where to draw, or None for a new figure.
        resize: Size the figure to the drawing, rather than the drawing to the axes.
    """
    if len(names) > MAX_NODES or len(strokes) > MAX_EDGES:
        raise ValueError(
            f"{len(names)} nodes and {len(strokes)} edges are too many to draw (the limits are "
            f"{MAX_NODES} and {MAX_EDGES}); draw a part, such as graph.subgraph(names)"
        )
    labels = [_wrap(name) for name in names]
    layout = lay_out(np.array([_measure(label) + _BOX_PADDING for label in labels]), list(strokes))
    ax = ax or new_axes()
    size = layout.size + 2 * _MARGIN
    legend_size = _draw_legend(ax, legend, size[0] if resize else _room(ax)[0])
    if resize:
        inches = (_with_legend(size, legend_size) + 2 * _MARGIN) / _POINTS_PER_INCH
        cast(Figure, ax.figure).set_size_inches(inches)
        scale = 1.0
    else:
        room = np.maximum(_room(ax) - [0, legend_size[1]], _room(ax) / 2)
        scale = min(*room / size, _MOST_ENLARGED)
        size = room / scale
    for edge, stroke in strokes.items():
        _draw_edge(ax, layout.routes[edge], stroke, scale)
    for node, label in enumerate(labels):
        _draw_node(ax, layout.boxes[node], label, scale)
    width, height = _with_legend(size, legend_size / scale)
    left, top = (layout.size - [width, size[1]]) / 2
    ax.set(xlim=(left, left + width), ylim=(top + height, top), aspect="equal")
    ax.set_axis_off()
    return ax


def _room(ax: Axes) -> np.ndarray:
    return _in_points(ax.get_position(original=True).transformed(ax.figure.transSubfigure), ax)


def _in_points(pixels: Bbox, ax: Axes) -> np.ndarray:
    return np.array(pixels.size) * _POINTS_PER_INCH / ax.figure.dpi


def _with_legend(drawing: np.ndarray, legend: np.ndarray) -> np.ndarray:
    return np.array([max(drawing[0], legend[0]), drawing[1] + legend[1]])


class _Label(Text):
    """Text that scales with the axes, so that it fits its box at any figure size."""

    def draw(self, renderer: RendererBase) -> None:
        pixels_per_unit = self.get_transform().get_matrix()[0, 0]
        self.set_fontsize(_FONT_SIZE * pixels_per_unit / renderer.points_to_pixels(1.0))
        super().draw(renderer)


def _wrap(name: Hashable) -> str:
    """A name in lines, broken at spaces, hyphens and underscores where it is long."""
    text = "".join(char if char.isprintable() else " " for char in str(name))
    lines = [""]
    for word in re.findall(r"[^ _-]{1,24}[ _-]*|[ _-]+", text):
        if lines[-1] and len(lines[-1] + word.rstrip()) > _WRAP_CHARACTERS:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def _measure(label: str) -> np.ndarray:
    font, lines = FontProperties(size=_FONT_SIZE), label.split("\n")
    width = max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
    return np.array([_HINTING_SLACK * width, _LINE_HEIGHT * len(lines)])


def _draw_node(ax: Axes, box: np.ndarray, label: str, scale: float) -> None:
    rounded = f"round,pad=0,rounding_size={_CORNER}"
    width, height = box[1] - box[0]
    patch = FancyBboxPatch(tuple(box[0]), width, height, rounded)
    patch.set(facecolor="#eef3f9", edgecolor="#5b7a9d", linewidth=0.9 * scale)
    ax.add_artist(patch)
    x, y = box.mean(axis=0)
    y += 0.07 * _FONT_SIZE  # centre the letters without their descenders
    text = _Label(
        x, y, label, color="#14202e", ha="center", va="center", parse_math=False, usetex=False
    )
    text.set_in_layout(False)
    ax.add_artist(text)


def _draw_edge(ax: Axes, route: np.ndarray, stroke: Stroke, scale: float) -> None:
    points = route.copy()
    if stroke.arrow:
        points[-1, 1] -= _HEAD_LENGTH * np.sign(route[-1, 1] - route[-2, 1])
        half_base = np.array([1.9 + 0.55 * stroke.width, 0])
        head = [route[-1], points[-1] - half_base, points[-1] + half_base]
        ax.add_artist(Polygon(head, color=stroke.colour, linewidth=0.3))
    vertices = []
    for start, end in points.reshape(-1, 2, 2):
        bend = np.array([0, 0.4 * (end[1] - start[1])])
        vertices += [start, start + bend, end - bend, end]
    codes = [Path.LINETO, *[Path.CURVE4] * 3] * (len(points) // 2)
    path = Path(vertices, [Path.MOVETO, *codes[1:]])
    ax.add_artist(PathPatch(path, fill=False, **stroke.line(scale)))


def _draw_legend(ax: Axes, legend: dict[str, Stroke], width: float) -> np.ndarray:
    """Put a legend at the foot of the axes, and return its width and height."""
    if not legend:
        return np.zeros(2)
    drawn = ax.legend(
        [Line2D([], [], **stroke.line()) for stroke in legend.values()],
        list(legend),
        ncols=max(2, int(width // _LEGEND_COLUMN_WIDTH)),
        loc="lower center",
        borderaxespad=0,
        frameon=False,
        fontsize=0.85 * _FONT_SIZE,
        columnspacing=1.2,
    )
    drawn.set_in_layout(False)  # the axes limits make room for it
    return _in_points(drawn.get_window_extent(), ax) + _MARGIN
