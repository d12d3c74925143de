"""The compact height mesher: collapse the edges of a draft mesh under the same true bound."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from .collapse_fans import Blades, leeway
from .collapse_pairs import P, Pairs, choose_pairs, scrambled, take_turns
from .patch import MAX_THINNESS, GridMesh, Patch

S = []


def collapse(patch: Patch, draft: GridMesh) -> GridMesh:
    """A lighter mesh within the patch's tolerance, with the outline and holes of `draft`.

    Inner vertices may move to other samples, and leave the surface within the tolerance.
    """
    if not len(draft.triangles):
        return draft
    weights = None if patch.weights is None else np.ascontiguousarray(patch.weights)
    patch = replace(patch, heights=np.ascontiguousarray(patch.heights), weights=weights)
    points = np.array([draft.columns, draft.rows, draft.z], np.float32)
    corners = draft.triangles.T.astype(np.intp, order="C")
    pinned = _on_boundary(corners, len(draft.z))
    for salt in range(P["passes"]):
        pairs = choose_pairs(points, corners, pinned, min(max(patch.tolerance, 1e-6), 1e6), salt)
        if P["relax"] and salt % P["relax"] == P["relax"] - 1:
            alone = ~pinned
            alone[pairs.kept] = alone[pairs.dropped] = False
            alone = np.flatnonzero(alone)
            alone = alone[scrambled(alone + salt).argsort()]
            pairs = Pairs(*map(np.concatenate, zip(pairs, (alone, alone, *points[:2, alone]))))
        merged = _try_pairs(patch, points, corners, pinned, pairs) & (pairs.kept != pairs.dropped)
        S.append((len(pinned), len(merged), int(merged.sum())))
        stays = np.ones(len(pinned), bool)
        stays[pairs.dropped[merged]] = False
        number = np.cumsum(stays) - 1
        number[pairs.dropped[merged]] = number[pairs.kept[merged]]
        a, b, c = corners = number.take(corners)
        corners = corners.compress((a != b) & (b != c) & (c != a), axis=1)
        points, pinned = points.compress(stays, axis=1), pinned.compress(stays)
    columns, rows = points[:2].astype(np.int32)
    return GridMesh(columns, rows, points[2], corners.T.astype(np.int32, order="C"))


def _on_boundary(corners, count):
    label = scrambled(np.arange(count)).astype(np.float64).take(corners)
    return np.bincount(corners.ravel(), (label[[1, 2, 0]] - label[[2, 0, 1]]).ravel(), count) != 0


def _try_pairs(patch, points, corners, pinned, pairs):
    count = len(pairs.kept)
    pair_of = np.full(len(pinned), count)
    pair_of[pairs.kept] = pair_of[pairs.dropped] = np.arange(count)
    own = pair_of.take(corners)
    after, before = own[[1, 2, 0]].ravel(), own[[2, 0, 1]].ravel()
    own = own.ravel()
    rivals = np.flatnonzero((own < after) & (after < count))
    turn = take_turns(own.take(rivals), after.take(rivals), count)
    order = turn.argsort(kind="stable")
    place = np.empty(count, np.min_scalar_type(count))
    place[order] = np.arange(count)
    blades = np.flatnonzero((own < count) & (own != after) & (own != before))
    fan = place.take(own.take(blades))
    by_fan = fan.argsort(kind="stable")
    blades, fan = blades.take(by_fan), fan.take(by_fan).astype(np.intp)
    a = corners[[1, 2, 0]].take(blades)
    b = corners[[2, 0, 1]].take(blades)
    kept, dropped, hx, hy = (field.take(order) for field in pairs)
    rows, columns = patch.heights.shape
    hx, hy = hx.clip(0, columns - 1), hy.clip(0, rows - 1)
    hubs = hy.astype(np.intp) * columns + hx.astype(np.intp)
    ground = patch.heights.take(hubs)
    cuts = np.searchsorted(turn.take(order), np.arange(P["turns"] + 1))
    merged = np.zeros(count, bool)
    x, y, z = points
    xs, ys = patch.xs - patch.xs[0], patch.ys - patch.ys[0]
    for (p, q), (s, t) in zip(pairwise(cuts), pairwise(np.searchsorted(fan, cuts))):
        if s == t:
            continue
        f, ia, ib = fan[s:t] - p, a[s:t], b[s:t]
        cx, cy = hx[p:q].take(f), hy[p:q].take(f)
        ax, ay, bx, by = x.take(ia), y.take(ia), x.take(ib), y.take(ib)
        real = (ax != bx) | (ay != by)
        X, Y = xs.take(np.array([cx, ax, bx], np.intp)), ys.take(np.array([cy, ay, by], np.intp))
        ax -= cx
        ay -= cy
        bx -= cx
        by -= cy
        from .patch import too_thin

        ok = np.ones(q - p, bool)
        ok[f.compress(real & (too_thin(X, Y) | (ax * by <= ay * bx)))] = False
        live = np.flatnonzero(real & ok.take(f))
        f = f.take(live)
        g = ground[p:q].take(f)
        low, high, best = leeway(
            patch,
            hubs[p:q],
            Blades(
                f,
                ax.take(live),
                ay.take(live),
                z.take(ia.take(live)) - g,
                bx.take(live),
                by.take(live),
                z.take(ib.take(live)) - g,
            ),
        )
        inset = (high - low) * np.float32(P["mid"] / 2 + 0.01)
        new = ground[p:q] + np.minimum(np.maximum(best, low + inset), high - inset)
        new = np.where(pinned.take(kept[p:q]), z.take(kept[p:q]), new)
        lift = new - ground[p:q]
        done = np.flatnonzero(ok & (low <= lift) & (lift <= high))
        P["ok"] = P.get("ok", 0) + ok.sum()
        new = new.take(done)
        done += p
        for ends in kept.take(done), dropped.take(done):
            x[ends], y[ends], z[ends] = hx.take(done), hy.take(done), new
        merged[order.take(done)] = True
    return merged
