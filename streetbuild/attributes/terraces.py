"""Heights, with a hidden roof taken from the same roof where it shows further along a terrace."""

from collections import defaultdict

import numpy as np
import shapely

from streetbuild.attributes.building import Building
from streetbuild.attributes.estimate import Estimate, fuse

_TOUCHING_M = 0.3
_SAME_EAVE_M = 0.6
_FARTHEST_HOUSES = 4
_TALLEST_HIDDEN_ROOF_M = 4.0
_FLAT_ROOFED_M = 24.0


def attached_to(footprints: shapely.STRtree) -> dict[int, list[int]]:
    attached = defaultdict(list)
    for one, other in footprints.query(footprints.geometries, "dwithin", _TOUCHING_M).T.tolist():
        if one != other:
            attached[one].append(other)
    return attached


def heights_of(buildings: dict[int, Building], attached: dict[int, list[int]]) -> dict[int, Estimate]:
    heights = {}
    for index, building in buildings.items():
        if building.eave is None or building.roof is None:
            continue
        rise = building.roof.rise or _borrowed_rise(index, buildings, attached)
        most_m = max(building.roof.most_rise_m, 0)
        if rise is None or (building.roof.rise is None and rise.value > most_m + 0.5):
            # Unseen, the roof is still bounded by the sky over it. That is a measurement where the bound is close, or
            # the building so tall that no roof adds much.
            most_m = min(most_m, _TALLEST_HIDDEN_ROOF_M)
            if most_m > 2 + 0.13 * building.eave.value:
                continue
            if building.roof.close and attached[index]:  # close under a city's terrace, a roof is as likely as none
                share = 0.5
            else:
                share = 0.15 if building.eave.value < _FLAT_ROOFED_M else 0
            rise = Estimate(share * most_m, 0.35 * most_m)
        heights[index] = Estimate(building.eave.value + max(rise.value, 0), float(np.hypot(building.eave.sd, rise.sd)))
    return heights


def _borrowed_rise(start: int, buildings: dict[int, Building], attached: dict[int, list[int]]) -> Estimate | None:
    eaves_m = {index: building.eave.value for index, building in buildings.items() if building.eave}
    reached, frontier = {start}, {start}
    for _ in range(_FARTHEST_HOUSES):
        frontier = {other for index in frontier for other in attached[index] if other in eaves_m} - reached
        frontier = {other for other in frontier if abs(eaves_m[other] - eaves_m[start]) < _SAME_EAVE_M}
        reached |= frontier
    rises = [roof.rise for index in sorted(reached) if (roof := buildings[index].roof) and roof.rise]
    if not rises:
        return None
    rise = fuse(rises)
    return Estimate(rise.value, float(np.hypot(rise.sd, 0.3)))
