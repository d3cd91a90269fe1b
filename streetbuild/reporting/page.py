"""Packing the page, its scripts and its data into one file."""

import base64
import hashlib
import html
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

_SCRIPTS = ("words.js", "colours.js", "map.js", "details.js", "sections.js", "main.js")


def page(content: Mapping[str, Any]) -> str:
    def asset(name: str) -> str:
        return (files("streetbuild.reporting") / "assets" / name).read_text(encoding="utf-8")

    script = "\n".join(map(asset, _SCRIPTS))
    return Template(asset("page.html")).substitute(
        title=html.escape(content["title"]),
        style=asset("page.css"),
        script=script,
        # The page's policy lets this one script run, and lets nothing be fetched.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<", no id or credit can close the element that holds the data.
        data=json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )
