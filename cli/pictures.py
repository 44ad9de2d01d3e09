"""Encode the picture of a match."""

import io

from PIL import Image, ImageDraw, ImageFont

from ..core.checks.preview import CAPTIONS, PAPER
from .tasks import Result

_MARGIN = 44


def _halve(result: Result) -> Image.Image:
    """It is drawn at twice the size, which smooths its edges."""
    assert result.picture
    width, height, pixels = result.picture
    return Image.frombytes("RGB", (width, height), pixels).reduce(2)


def thumbnail(result: Result) -> bytes:
    _halve(result).save(file := io.BytesIO(), "JPEG", quality=85, subsampling=0)
    return file.getvalue()


def preview(result: Result) -> bytes:
    """A PNG with captions and the verdict."""
    figures = _halve(result)
    page = Image.new("RGB", (figures.width, figures.height + 2 * _MARGIN), PAPER)
    page.paste(figures, (0, _MARGIN))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(20)
    for column, caption in enumerate(CAPTIONS):
        pen.text(((column + 0.5) * page.width / len(CAPTIONS), _MARGIN / 2), caption, "#333333", font, anchor="mm")
    colour = "#b3261e" if result.doubtful else "#333333"
    pen.text((page.width / 2, page.height - _MARGIN / 2), result.verdict, colour, font, anchor="mm")
    page.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
