"""Remake docs/report.png from the demo. Needs chromium on PATH and the dev extra.

python docs/screenshot.py [REPORT.html]
"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent))


def screenshot(report: Path) -> None:
    from tests.reporting.browser import chromium

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1400, "height": 950})
        page.goto(report.resolve().as_uri(), timeout=0)
        picture = Image.open(io.BytesIO(page.screenshot(timeout=0)))
    picture.convert("RGB").save(DOCS / "report.png", optimize=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        screenshot(Path(sys.argv[1]))
    else:
        from streetbuild.commands.demo import demo

        with tempfile.TemporaryDirectory() as folder:
            demo(out=Path(folder, "demo"))
            screenshot(next(Path(folder).rglob("report.html")))
