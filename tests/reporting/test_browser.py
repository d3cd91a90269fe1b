import os
from importlib.util import find_spec
from pathlib import Path

import pytest

from streetbuild.commands.report import report
from tests.reporting.browser import chromium, chromium_path
from tests.reporting.runs import MARKUP, write_loss, write_run


@pytest.fixture(scope="module")
def browser():
    if not (chromium_path() and find_spec("playwright")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH, and playwright")
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser):
    """Opens a report. The test fails if the page logs an error, opens a dialog or asks for anything."""
    page, trouble = browser.new_page(viewport={"width": 1300, "height": 800}, offline=True), []
    page.set_default_timeout(120_000)
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: trouble.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: None if request.is_navigation_request() else trouble.append(request.url))

    def opened(path):
        page.goto(Path(path).as_uri())
        return page

    yield opened
    page.close()
    assert not trouble


def click_house(page, across):
    """`across` is a share of the map's width, along the row of houses."""
    box = page.locator("#map").bounding_box()
    page.mouse.click(box["x"] + across * box["width"], box["y"] + 0.4 * box["height"])


def values(page):
    rows = page.locator("#details tbody tr").all_inner_texts()
    return {cells[0]: [cell.strip() for cell in cells[1:]] for cells in (row.split("\t") for row in rows)}


def map_pixels(page):
    return page.evaluate("document.getElementById('map').toDataURL()")


def test_clicking_a_building_shows_its_facade_and_values(show, tmp_path):
    page = show(report(run=write_loss(write_run(tmp_path)), title=MARKUP))
    click_house(page, 0.3)
    assert page.inner_text("#details h2") == "__proto__" and page.locator("#details image").count() == 1
    click_house(page, 0.5)
    assert page.inner_text("#details h2") == "009"
    shown = values(page)
    assert shown["Height"] == ["8.3 m", "8.1 to 8.6", "imagery"]
    assert shown["First-floor height"] == ["1.20 m", "1.00 to 1.50", "imagery"]
    assert shown["Foundation"] == ["crawl", "70% sure", "imagery"]
    assert shown["Annual loss"][:2] == ["1,234", "617 to 2,468"]
    assert shown["100-year loss"][:2] == ["123,400", "1.5 m of water"]

    # Each line lies where the picture changes colour.
    colours = page.evaluate(
        """async () => {
        const image = document.querySelector("#details image"), source = new Image();
        source.src = image.getAttribute("href");
        await source.decode();
        const [width, height] = ["width", "height"].map((name) => +image.getAttribute(name));
        const pen = new OffscreenCanvas(width, height).getContext("2d");
        pen.drawImage(source, 0, 0, width, height);
        return Object.fromEntries([...document.querySelectorAll("[data-line]")].map((mark) => {
          const y = +mark.querySelector("line").getAttribute("y1");
          const bits = (row) => [...pen.getImageData(width / 2, row, 1, 1).data].slice(0, 3).map((v) => +(v > 127));
          return [mark.dataset.line, [y - 4, y + 4].map((row) => bits(row).join(""))];
        }));
    }"""
    )
    red, green, blue, black = "100", "010", "001", "000"
    assert colours == {
        "Roof top": [blue, blue],
        "Eave": [blue, red],
        "First floor": [red, black],
        "Ground": [black, green],
    }

    for control, change in (("#colour-by", "annual_loss"), ("#colour-by", "foundation_type"), ("#show-cameras", None)):
        before = map_pixels(page)
        page.select_option(control, change) if change else page.uncheck(control)
        assert map_pixels(page) != before
    assert "crawl" in page.inner_text("#legend") and "imputed" in page.inner_text("#legend")

    assert "off by 0.25 m" in page.inner_text("#coverage") and not page.is_visible("#unfinished")

    assert "pier" not in page.inner_text("#distributions")
    page.get_by_label("Include imputed values").check()
    assert "pier" in page.inner_text("#distributions")

    # Text stays text wherever it appears.
    page.get_by_role("button", name=MARKUP).click()
    assert "more than one place" in page.inner_text("#details .warning")
    for place in ("h1", "#details h2", "#details figcaption", "#skipped", "#credits"):
        assert MARKUP in page.inner_text(place)
    assert page.locator("img").count() == 0


def test_an_unfinished_run_without_imagery(show, tmp_path):
    page = show(report(run=write_run(tmp_path, imagery=False, state="unfinished")))
    assert page.is_visible("#unfinished")
    page.fill("#find", "007")
    page.press("#find", "Enter")
    assert values(page)["Height"] == ["5.0 m", "4.8 to 5.3", "imputed"]
    assert "No image shows it" in page.inner_text("#details") and "no imagery" in page.inner_text("#alignment")


def test_a_large_run_shows_blocks_and_its_doubtful_buildings(show, tmp_path):
    page = show(report(run=write_loss(write_run(tmp_path)), max_buildings=4))
    page.fill("#find", "west")
    page.press("#find", "Enter")
    shown = values(page)
    assert (shown["Buildings"], shown["Share seen"], shown["Annual loss"]) == (["3"], ["67%"], ["1,334"])
    page.get_by_role("button", name=MARKUP).click()
    assert values(page)["Height"][0] == "9.0 m" and page.locator("#details image").count() == 1
