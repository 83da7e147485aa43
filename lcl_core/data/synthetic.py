"""Draws fundus-like photographs with known lesions and grades, for the demo and for tests."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from lcl_core.data.records import Mark
from lcl_core.files import write_csv, write_json
from lcl_core.support.parallel import ahead
from lcl_core.support.seeds import generator

LESIONS = {"haemorrhage": (70, 8, 8), "hard_exudate": (255, 240, 130)}
#: The fewest and the most lesions of each grade.
_COUNTS = ((0, 0), (2, 3), (6, 8), (12, 15), (20, 25))


@dataclass(frozen=True)
class Drawing:
    image: Image.Image
    marks: list[Mark]


def draw_fundus(rng: np.random.Generator, lesions: int, height: int = 192) -> Drawing:
    width = height * 5 // 4
    radius = height * rng.uniform(0.45, 0.49)
    centre = np.array([width, height]) / 2 + rng.uniform(-0.01, 0.01, 2) * height
    x, y = np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5, sparse=True)
    distance = np.hypot(x - centre[0], y - centre[1]) / radius
    mottle = Image.fromarray(rng.normal(1, 0.025, (40, 50)).astype(np.float32))
    shade = (1 - 0.25 * distance**2) * np.asarray(
        mottle.resize((width, height), Image.Resampling.BICUBIC)
    )
    colour = np.array([200, 105, 50]) * rng.uniform(0.9, 1.1) * rng.uniform(0.95, 1.05, 3)
    image = Image.fromarray((shade[..., None] * colour).clip(0, 255).astype(np.uint8))
    draw = ImageDraw.Draw(image)

    disc = centre + np.array([rng.choice([-0.55, 0.55]), rng.uniform(-0.1, 0.1)]) * radius
    draw.circle(disc.tolist(), 0.13 * radius, fill=(240, 185, 130))
    for heading in rng.uniform(0, 2 * np.pi, 9):
        angles = heading + np.cumsum(rng.normal(0, 0.22, 18))
        path = disc + np.cumsum(np.stack([np.cos(angles), np.sin(angles)], 1), 0) * 0.08 * radius
        draw.line([*disc, *path.ravel()], fill=(150, 50, 32), width=max(1, round(radius / 70)))

    marks = []
    for _ in range(lesions):
        name = list(LESIONS)[rng.integers(len(LESIONS))]
        angle, reach = rng.uniform(0, 2 * np.pi), 0.85 * radius * np.sqrt(rng.random())
        middle = centre + reach * np.array([np.cos(angle), np.sin(angle)])
        half = rng.uniform(0.035, 0.06, 2) * radius
        left, top, right, bottom = np.r_[middle - half, middle + half].round().tolist()
        draw.ellipse((left, top, right - 1, bottom - 1), fill=LESIONS[name])
        marks.append(Mark(name, (left, top, right, bottom)))

    soft = np.asarray(image.filter(ImageFilter.GaussianBlur(height / 400)))
    return Drawing(Image.fromarray(soft * (distance < 1)[..., None]), marks)


def draw_graded(rng: np.random.Generator, grade: int, height: int = 192) -> Drawing:
    return draw_fundus(rng, int(rng.integers(*_COUNTS[grade], endpoint=True)), height)


def write_synthetic(
    folder: Path, patients: int, marked: int, height: int = 192, seed: int = 0
) -> None:
    """`graded/` with both eyes of each patient and `labels.csv`; `marked/` with COCO boxes."""
    for part in ("graded", "marked"):
        (folder / part).mkdir(parents=True, exist_ok=True)

    def save(job: tuple[str, str, int]) -> Drawing:
        part, name, grade = job
        drawing = draw_graded(generator(seed, part, name), grade, height)
        drawing.image.save(folder / part / name, quality=92)
        return drawing

    eyes = [
        (f"{n}_{eye}.jpg", n % len(_COUNTS)) for n in range(patients) for eye in ("left", "right")
    ]
    for _ in ahead(save, [("graded", *eye) for eye in eyes]):
        pass
    write_csv(folder / "graded" / "labels.csv", ["image", "grade"], eyes)

    names = [f"marked-{number}.jpg" for number in range(marked)]
    drawings = ahead(save, [("marked", name, 2 + n % 3) for n, name in enumerate(names)])
    boxes = [
        {
            "image_id": n,
            "category_id": m.lesion,
            "bbox": [*m.box[:2], m.box[2] - m.box[0], m.box[3] - m.box[1]],
        }
        for n, drawing in enumerate(drawings)
        for m in drawing.marks
    ]
    coco = {
        "images": [{"id": number, "file_name": name} for number, name in enumerate(names)],
        "categories": [{"id": name, "name": name} for name in LESIONS],
        "annotations": boxes,
    }
    write_json(folder / "marked" / "boxes.json", coco)
