"""Blender's curves as rows of x, y, z and tilt.

They are worked out from the control points, because evaluating a curve loses its tilt, and
cannot be done in Edit Mode without making the scene change again.
"""

from typing import Any

import bpy
import numpy as np

from ...core.support.errors import QuadTerraError
from ...core.support.matrices import moved
from ...core.tree import splines


def spline_numbers(curve: Any) -> list[int]:
    """Those of a curve object's splines that are lines."""
    counts = [len(s.bezier_points) + len(s.points) for s in curve.data.splines]
    if not (numbers := [n for n, count in enumerate(counts) if count > 1]):
        raise QuadTerraError(f"{curve.name} has no spline of two points or more")
    return numbers


def line_of(spline: Any, matrix: np.ndarray, error: float) -> np.ndarray:
    """(n, 4), moved by a matrix, whose straight pieces keep within `error` of it."""

    def rows(points: Any, name: str) -> np.ndarray:
        places = moved(np.array([getattr(point, name)[:3] for point in points]), matrix)
        # In a mirror, the other side is lifted.
        side = np.sign(np.linalg.det(matrix[:2, :2]))
        return np.c_[places, [side * point.tilt for point in points]]

    points = list(spline.bezier_points or spline.points)
    if spline.type == "NURBS":
        order = min(spline.order_u, len(points))
        points += points[: order - 1] * spline.use_cyclic_u
        weights = np.array([max(point.co[3], 1e-6) for point in points])
        is_clamped = spline.use_endpoint_u and not spline.use_cyclic_u
        return splines.nurbs(rows(points, "co"), weights, order, is_clamped, error)
    points += points[:1] * spline.use_cyclic_u
    if spline.type == "POLY":
        return rows(points, "co")
    left, right = (rows(points, f"handle_{side}") for side in ("left", "right"))
    return splines.bezier(rows(points, "co"), left, right, error)


def new_curve(name: str, points: np.ndarray) -> Any:
    """An object with a smooth line through points (n, 3), in no collection yet."""
    data = bpy.data.curves.new(name, "CURVE")
    data.dimensions, data.twist_mode = "3D", "Z_UP"
    knots: Any = data.splines.new("BEZIER").bezier_points
    knots.add(len(points) - 1)
    for knot, point in zip(knots, points.tolist(), strict=True):
        knot.co = point
        knot.handle_left_type = knot.handle_right_type = "AUTO"
    return bpy.data.objects.new(name, data)
