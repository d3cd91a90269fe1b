"""CityJSON 2.0 at level of detail 1: each footprint as a prism as high as the building."""

import json
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from streetbuild.errors import InputError
from streetbuild.io import storage
from streetbuild.io.tables import numbers, require

GRID_M = 0.001
MAX_SCALE_ERROR = 0.01

type Vertices = dict[tuple[int, int, int], int]


def shape_faults(buildings: gpd.GeoDataFrame) -> dict[str, Any]:
    require(buildings, "building_id", "height_m")
    shapes = buildings.geometry
    # About a hundredth of a square metre, in square degrees: less might vanish on the grid of vertices.
    usable = shapes.geom_type.isin(["Polygon", "MultiPolygon"]) & shapes.is_valid & (shapely.area(shapes) > 1e-12)
    return {"no usable footprint": ~usable, "no height": ~(numbers(buildings, "height_m") > GRID_M)}


def write_cityjson(buildings: gpd.GeoDataFrame, path: str, crs: str | None) -> list[str]:
    """Returns notes for the user."""
    code = _epsg_code(buildings, crs)
    outlines = shapely.orient_polygons(shapely.set_precision(buildings.geometry.to_crs(code).to_numpy(), GRID_M))
    origin = np.floor(shapely.total_bounds(outlines)[:2])
    ground_m = numbers(buildings, "ground_elevation_m")
    # Buildings at zero among others on a hill would hang in the air or lie buried.
    on_terrain = ground_m.notna().all() and ("datum" not in buildings or buildings["datum"].nunique(dropna=False) == 1)
    base_m = ground_m.to_numpy() if on_terrain else np.zeros(len(buildings))
    levels = np.round(np.column_stack([base_m, base_m + numbers(buildings, "height_m")]) / GRID_M).astype(int).tolist()
    rows = json.loads(
        pd.DataFrame(buildings.drop(columns="geometry")).to_json(orient="records", date_format="iso") or ""
    )

    vertices: Vertices = {}
    objects: dict[str, Any] = {}
    taken = set(buildings["building_id"])
    if len(taken) < len(buildings):
        raise InputError("building_id must be unique, because CityJSON names each object by it")
    for outline, (bottom, top), row in zip(outlines, levels, rows, strict=True):
        name = row.pop("building_id")
        row |= {"measuredHeight": row["height_m"], "storeysAboveGround": row.get("storeys")}
        building = objects[name] = {"type": "Building", "attributes": {k: v for k, v in row.items() if v is not None}}
        solids = [_prism(polygon, origin, bottom, top, vertices) for polygon in shapely.get_parts(outline)]
        if len(solids) == 1:
            building["geometry"] = solids
            continue
        # A Building cannot hold a MultiSolid.
        for number, solid in enumerate(solids, 1):
            part = f"{name}-part{number}"
            while part in taken:
                part += "_"
            taken.add(part)
            objects[part] = {"type": "BuildingPart", "parents": [name], "geometry": [solid]}
            building.setdefault("children", []).append(part)
    model = {
        "type": "CityJSON",
        "version": "2.0",
        "transform": {"scale": [GRID_M] * 3, "translate": [*origin.tolist(), 0.0]},
        "metadata": {"referenceSystem": f"https://www.opengis.net/def/crs/EPSG/0/{code}"},
        "CityObjects": objects,
        "vertices": list(vertices),
    }
    storage.write_bytes(path, json.dumps(model, separators=(",", ":")).encode())
    return [] if on_terrain else ["Every building stands at height 0, as not all have a ground elevation on one datum."]


def _epsg_code(buildings: gpd.GeoDataFrame, given: str | None) -> int:
    try:
        crs = pyproj.CRS.from_user_input(given) if given else buildings.estimate_utm_crs()
    except RuntimeError as error:
        raise InputError(f"give --crs as an EPSG code, such as EPSG:28992: {error}") from error
    code = crs.to_epsg()
    if code is None or not crs.is_projected or crs.axis_info[0].unit_name != "metre":
        raise InputError(f"--crs must be a projected system in metres with an EPSG code, which {crs.name} is not")
    if not given:
        west, south, east, north = buildings.total_bounds
        scale = pyproj.Proj(crs).get_factors([west, east, west, east], [south, south, north, north]).parallel_scale
        if not (np.abs(np.array(scale) - 1) < MAX_SCALE_ERROR).all():
            raise InputError("the buildings are too far apart for one UTM zone: give --crs")
    return code


def _prism(polygon: shapely.Polygon, origin: np.ndarray, bottom: int, top: int, vertices: Vertices) -> dict[str, Any]:
    """Seen from outside, each face runs anticlockwise, as the polygon's outer ring must from above."""
    floor, roof, walls = [], [], []
    for ring in shapely.get_rings(polygon):
        corners = np.round((shapely.get_coordinates(ring)[:-1] - origin) / GRID_M).astype(int).tolist()
        low, high = ([vertices.setdefault((x, y, z), len(vertices)) for x, y in corners] for z in (bottom, top))
        floor.append(low[::-1])
        roof.append(high)
        walls += [[[low[at - 1], low[at], high[at], high[at - 1]]] for at in range(len(corners))]
    return {"type": "Solid", "lod": "1", "boundaries": [[floor, roof, *walls]]}
