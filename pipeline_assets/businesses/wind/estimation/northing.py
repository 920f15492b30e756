"""How far each turbine's yaw signal is from its farm's north, and when that jumped.

A nacelle counts its own turns, so its zero is arbitrary, and moves when the counter is reset. Turbines of one farm
face the same wind, which shows each one's offset from the others. True north can't be told from SCADA.
"""

from itertools import pairwise

import numpy as np

from .grid import DAY, Floats, Grid, Headings

LEAST_JUMP_DEG = 10
_LEAST_JUMP_ERRORS = 5
_CONFIRMING_DAYS = 7
_LEAST_STEADINESS = 0.8  # The length of a day's mean heading. On a day when the wind goes round, it is short.


def yaw_offsets(daily: Headings) -> Floats:
    """Degrees to take off each turbine's yaw. Both have a row for each day; the offsets are NaN without a heading."""
    headings = np.where(np.abs(daily) >= _LEAST_STEADINESS, _unit(daily), 0)
    headings[np.count_nonzero(headings, axis=1) < 2] = 0
    if not headings.any():
        return np.full(daily.shape, np.nan)
    anchor = headings[:, [np.count_nonzero(headings, axis=0).argmax()]]
    offsets = np.broadcast_to(_median((headings * anchor.conj()).T), headings.shape)
    # Between two turbines, nothing tells which one jumped.
    if headings.any(axis=0).sum() > 2:
        for _ in range(2):  # The second round has a farm's heading that the jumps no longer pull at.
            farm = _median(headings * offsets.conj())
            offsets = np.column_stack([_steps(own * farm.conj()) for own in headings.T])
            if (offsets == offsets[0]).all():
                break
    north = _median(_median(offsets.T)[None])
    return np.where((headings != 0) & (offsets != 0), np.angle(offsets * north.conj(), deg=True), np.nan)


def northed_yaw(grid: Grid) -> Headings:
    """Each turbine's yaw while it produces, turned to the farm's north."""
    yaw: Headings = np.where(np.isnan(grid.power), 0, grid.yaw)
    _, starts, day = np.unique(grid.seconds // DAY, return_index=True, return_inverse=True)
    daily = np.add.reduceat(yaw, starts)
    daily /= np.maximum(np.add.reduceat((yaw != 0).astype(int), starts), 1)
    offsets = np.column_stack([_filled(offset) for offset in yaw_offsets(daily).T])
    return np.asarray(yaw * np.exp(-1j * np.radians(offsets))[day])


def _steps(deviations: Headings) -> Headings:
    """One turbine's deviations from its farm, each replaced by their median between two jumps."""
    steps, days = np.zeros_like(deviations), np.flatnonzero(deviations)
    if len(days):
        known = deviations[days]
        edges = [0, *_jumps(known), len(known)]
        for start, end in pairwise(edges):
            steps[days[start] if start else 0 :] = _median(known[None, start:end])
    return steps


def _jumps(deviations: Headings) -> list[int]:
    """Where the week after differs from the week before, by much and by more than days scatter."""
    if len(deviations) < 2 * _CONFIRMING_DAYS:
        return []
    scatter = np.median(_degrees_between(deviations[1:], deviations[:-1]))
    least = max(LEAST_JUMP_DEG, _LEAST_JUMP_ERRORS * scatter * np.sqrt(2 / _CONFIRMING_DAYS))
    weeks = np.convolve(deviations, np.ones(_CONFIRMING_DAYS), "valid")
    before, after = weeks[:-_CONFIRMING_DAYS], weeks[_CONFIRMING_DAYS:]
    sizes = np.where(_degrees_between(after, before) >= least, np.abs(after - before), 0)
    jumps = []
    while sizes.any():
        at = int(sizes.argmax())
        jumps.append(at + _CONFIRMING_DAYS)
        sizes[max(at - _CONFIRMING_DAYS + 1, 0) : at + _CONFIRMING_DAYS] = 0
    jumps.sort()
    # One wild day can move a week's mean, but not a median.
    while jumps:
        levels = np.concatenate([_median(part[None]) for part in np.split(deviations, jumps)])
        confirmed = _degrees_between(levels[1:], levels[:-1])
        if confirmed.min() >= LEAST_JUMP_DEG:
            break
        del jumps[confirmed.argmin()]
    return jumps


def _median(headings: Headings) -> Headings:
    """Each row's median direction."""
    centre, count = np.exp(1j * np.angle(headings.sum(axis=1))), np.count_nonzero(headings, axis=1)
    # Sorting puts the unknown ones last.
    angles = np.sort(np.where(headings != 0, np.angle(headings * centre.conj()[:, None]), np.pi), axis=1)
    middle = np.take_along_axis(angles, np.column_stack([(count - 1) // 2, count // 2]), axis=1).mean(axis=1)
    return np.asarray(np.where(count > 0, centre * np.exp(1j * middle), 0))


def _filled(offsets: Floats) -> Floats:
    """A day with no offset of its own takes the last one, or else the first."""
    days = np.flatnonzero(np.isfinite(offsets))
    if not len(days):
        return np.zeros_like(offsets)
    return offsets[days[np.maximum(np.searchsorted(days, np.arange(len(offsets)), side="right") - 1, 0)]]


def _degrees_between(first: Headings, second: Headings) -> Floats:
    return np.asarray(np.abs(np.angle(first * second.conj(), deg=True)))


def _unit(headings: Headings) -> Headings:
    return np.asarray(headings / np.where(headings == 0, 1, np.abs(headings)))
