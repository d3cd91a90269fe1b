"""The output's file names, and its STAC description: a collection, with an item for each tile."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
import shapely

from streetbuild.pipeline.plan import Tile

COLLECTION = "stac/collection.json"
_VERSION = "1.1.0"
_FACTS = "streetbuild:tile"
_JSON, _PARQUET = "application/json", "application/vnd.apache.parquet"


def part_name(table: str, part: str) -> str:
    return f"{table}/{part}.{'csv' if table == 'errors' else 'parquet'}"


def item_name(tile: str) -> str:
    return f"stac/{tile}.json"


def facts_of(item: dict[str, Any]) -> dict[str, Any]:
    return item["properties"][_FACTS]


def item(tile: Tile, facts: dict[str, Any], captured_at: pd.Series) -> dict[str, Any]:
    """Dated by its imagery, or else by when it was made."""
    times = pd.to_datetime(captured_at, utc=True).dropna()
    dates = {"start_datetime": times.min(), "end_datetime": times.max()} if len(times) else {"datetime": _now()}
    placed = np.isfinite(tile.extent).all()
    return {
        "type": "Feature",
        "stac_version": _VERSION,
        "id": tile.id,
        "collection": "streetbuild",
        "geometry": shapely.box(*tile.extent).__geo_interface__ if placed else None,
        **({"bbox": list(tile.extent)} if placed else {}),
        "properties": {"datetime": None, **{name: date.isoformat() for name, date in dates.items()}, _FACTS: facts},
        "links": [{"rel": rel, "href": "./collection.json", "type": _JSON} for rel in ("root", "parent", "collection")],
        "assets": {
            name: {"href": f"../{part_name(name, tile.id)}", "type": "text/csv" if name == "errors" else _PARQUET}
            for name, rows in facts["rows"].items()
            if rows
        },
    }


def collection(tiles: list[Tile], credits: list[str]) -> dict[str, Any]:
    corners = np.reshape([tile.extent for tile in tiles], (-1, 2))
    return {
        "type": "Collection",
        "stac_version": _VERSION,
        "id": "streetbuild",
        "description": "Building attributes from footprints and street imagery, with their cameras and views.",
        "license": "other",
        "providers": [{"name": credit, "roles": ["licensor"]} for credit in credits],
        "extent": {
            "spatial": {"bbox": [[*np.nanmin(corners, axis=0).tolist(), *np.nanmax(corners, axis=0).tolist()]]},
            "temporal": {"interval": [[None, _now().isoformat()]]},
        },
        "links": [
            {"rel": "root", "href": "./collection.json", "type": _JSON},
            *({"rel": "item", "href": f"./{tile.id}.json", "type": "application/geo+json"} for tile in tiles),
        ],
        "assets": {"run": {"href": "../run.json", "type": _JSON, "roles": ["metadata"]}},
    }


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
