"""Colours that stay apart on a retina, and for colour-blind readers."""

from PIL import Image, ImageDraw

_ON_RETINA = ("#00e5ff", "#76ff03", "#ffffff", "#ea80fc", "#448aff", "#ffea00")
ON_PAPER = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")


def class_colour(label: int) -> str:
    return _ON_RETINA[label % len(_ON_RETINA)]


def annotate(image: Image.Image, colours: dict[str, str]) -> None:
    """Writes a legend and the notice onto a picture."""
    draw = ImageDraw.Draw(image)
    for line, (name, colour) in enumerate(colours.items()):
        draw.text((6, 6 + 14 * line), name, fill=colour)
    draw.text((6, image.height - 16), "Research software; not a diagnosis.", fill="white")
