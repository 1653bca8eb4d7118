"""Where the bars and the scale of a plot of durations go."""

import math
from typing import NamedTuple

from webapp.history.trends import PointOut

_FEWEST_SLOTS = 12
_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600)
_MOST_TICKS = 4


class Bar(NamedTuple):
    """In percent of the plot."""

    run: PointOut
    x: float
    width: float
    height: float


class Plot(NamedTuple):
    bars: list[Bar]
    ticks: dict[float, float]
    """Seconds, by their height."""


def plot(points: list[PointOut]) -> Plot:
    longest = max((each.duration for each in points), default=0)
    hours = math.ceil(longest / _MOST_TICKS / 3600) * 3600
    step = next((each for each in _STEPS if each * _MOST_TICKS >= longest), hours)
    count = max(1, math.ceil(longest / step))
    slot = 100 / max(len(points), _FEWEST_SLOTS)
    bars = [
        Bar(each, (at + 0.1) * slot, 0.8 * slot, max(1, 100 * each.duration / (count * step)))
        for at, each in enumerate(points)
    ]
    return Plot(bars, {100 * tick / count: tick * step for tick in range(count + 1)})
