"""A force layout for up to a few thousand circles.

Circles repel each other with a force of 1 / distance, and all are drawn to the middle. By
themselves they would so fill an ellipse evenly. Links pull like springs, and each circle is also
drawn to the centre of its group, which keeps a community together among the links of a real web.
"""

import numpy as np

from recrawl.analysis.matrices import Floats, Integers, kernel

_STEPS = 300
_SPRINGS = 1.1  # These two are relative to the pull to the middle.
_COHESION = 0.55
_ACROSS = 0.25  # How hard a link between two groups pulls, relative to one within a group.
_GAP = 1.5


def laid_out(weights: Floats, groups: Integers, radii: Floats, size: Floats, seed: int) -> Floats:
    """Return the centres of circles that lie within a rectangle of `size`, and do not overlap.

    `weights` is a symmetric matrix, and `groups` are numbered from 0. The groups are laid out
    first, since large ones could not pass through each other later.
    """
    random, aspect = np.random.default_rng(seed), size[0] / size[1]
    masses = (radii + 2 * radii.mean()) ** 2
    masses /= masses.sum()
    members = np.eye(groups.max() + 1)[groups]
    between = members.T @ weights @ members * (1 - np.eye(members.shape[1]))
    centres = random.normal(0, 0.5, (len(between), 2))
    _settle(centres, masses @ members, _springs(between), np.arange(len(between)), aspect, 0.4)

    points = centres[groups] + random.normal(0, 0.03, (len(groups), 2))
    springs = _springs(weights) * np.where(groups[:, None] == groups, 1, _ACROSS)
    _settle(points, masses, springs, groups, aspect, 0.06)

    margin = radii[:, None] + _GAP
    low, high = points.min(axis=0), points.max(axis=0)
    scale = ((size - 2 * margin.max()) / np.maximum(high - low, 1e-9)).min()
    fitted: Floats = (points - (low + high) / 2) * scale + size / 2
    _separate(fitted, radii + _GAP / 2, size)
    return fitted


def _springs(weights: Floats) -> Floats:
    """Those of each circle add up to the same strength, so that no hub draws all to itself."""
    damped = weights / np.sqrt(np.maximum(weights.sum(axis=0), 1e-9))
    springs: Floats = _SPRINGS * damped / np.maximum(damped.sum(axis=1, keepdims=True), 1e-9)
    return springs


@kernel
def _settle(
    points: Floats, masses: Floats, springs: Floats, groups: Integers, aspect: float, reach: float
) -> None:
    """Moves each circle along its force. The longest step shrinks from `reach` to nothing."""
    count = len(points)
    for step in range(_STEPS):
        sums = np.zeros((count, 3))
        for i in range(count):
            sums[groups[i], 0] += masses[i] * points[i, 0]
            sums[groups[i], 1] += masses[i] * points[i, 1]
            sums[groups[i], 2] += masses[i]
        for i in range(count):
            x, y, group = points[i, 0], points[i, 1], sums[groups[i]]
            fx = _COHESION * (group[0] / group[2] - x) - x / aspect**0.5
            fy = _COHESION * (group[1] / group[2] - y) - y * aspect**0.5
            for j in range(count):
                dx, dy = x - points[j, 0], y - points[j, 1]
                push = masses[j] / (dx * dx + dy * dy + 1e-6) - springs[i, j]
                fx, fy = fx + push * dx, fy + push * dy
            share = min(0.2, reach * (1 - step / _STEPS) / (np.hypot(fx, fy) + 1e-12))
            points[i, 0], points[i, 1] = x + share * fx, y + share * fy


@kernel
def _separate(points: Floats, radii: Floats, size: Floats) -> None:
    for _ in range(_STEPS):
        is_clear = True
        for i in range(len(points)):
            for axis in range(2):
                points[i, axis] = min(max(points[i, axis], radii[i]), size[axis] - radii[i])
            for j in range(i):
                dx, dy = points[i, 0] - points[j, 0], points[i, 1] - points[j, 1]
                needed = radii[i] + radii[j]
                if dx * dx + dy * dy < needed * needed:
                    is_clear, angle = False, np.arctan2(dy, dx)
                    overlap = needed - np.hypot(dx, dy) + 0.1
                    for moved, share in ((i, radii[j] / needed), (j, -radii[i] / needed)):
                        points[moved, 0] += share * overlap * np.cos(angle)
                        points[moved, 1] += share * overlap * np.sin(angle)
        if is_clear:
            return
