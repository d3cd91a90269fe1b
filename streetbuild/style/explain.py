"""Draws a facade's elements and their votes on its photo."""

import io

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

LONGEST_SIDE = 900
LINE = 22
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = {"romanesque": "#e69f00", "gothic": "#56b4e9", "baroque": "#cc79a7"}
OTHER_STYLE, NO_VOTE = "#009e73", "#dddddd"


def explanation(picture: np.ndarray, elements: pd.DataFrame, result: pd.Series) -> bytes:
    """A JPEG of the photo with its `elements` rows boxed and numbered, over a list of their votes and the result."""
    scale = LONGEST_SIDE / max(picture.shape[:2])
    photo = Image.fromarray(picture).resize([max(round(side * scale), 1) for side in picture.shape[1::-1]])
    canvas = Image.new("RGB", (max(photo.width, 480), photo.height + LINE * (len(elements) + 3)), "#202020")
    canvas.paste(photo)
    draw, font = ImageDraw.Draw(canvas), ImageFont.load_default(LINE - 6)
    lines = [
        (f"{name}: {_stated(result[name], result[f'{name}_confidence'])}", "white") for name in ("style", "dome_style")
    ]
    for number, element in enumerate(elements.itertuples()):
        colour = COLOURS.get(element.style, OTHER_STYLE) if element.votes and pd.notna(element.style) else NO_VOTE
        votes = {0: "no vote", 1: "1 vote"}.get(element.votes, f"{element.votes} votes")
        lines.append((f"{number}  {element.kind}: {_stated(element.style, element.confidence)}, {votes}", colour))
        left, top, right, bottom = scale * np.array([element.x_left, element.y_top, element.x_right, element.y_bottom])
        draw.rectangle((left, top, right, bottom), outline=colour, width=3)
        draw.text((left + 6, top + 4), str(number), colour, font, stroke_width=2, stroke_fill="black")
    for place, (text, colour) in enumerate(lines):
        draw.text((8, photo.height + LINE * (place + 0.5)), text, colour, font)
    file = io.BytesIO()
    canvas.save(file, "JPEG", quality=90)
    return file.getvalue()


def _stated(style: str | float, confidence: float) -> str:
    return "none" if pd.isna(style) else f"{style} ({confidence:.0%})"
