"""Renders templates, and embeds pictures in them."""

import base64
import io
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray
from PIL import Image

from lcl_core.metrics.wording import number, with_interval
from lcl_core.report.palette import class_colour


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("lcl_core.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "with_interval": with_interval,
        "colour": class_colour,
    }
    return environment.get_template(f"{template}.html.jinja").render(values)


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def embedded(pixels: NDArray[np.uint8], width: int | None = None) -> str:
    """RGB as JPEG, or RGBA as PNG. Made from pixels alone, so no metadata comes along."""
    image, buffer = Image.fromarray(pixels), io.BytesIO()
    if width:
        image.thumbnail((width, image.height), Image.Resampling.BILINEAR)
    kind = "png" if image.mode == "RGBA" else "jpeg"
    image.save(buffer, kind, quality=80)
    return data_uri(buffer.getvalue(), kind)
