import json
import shutil

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from support import NO_PRETRAINING, TINY, fundus, invoke, rows_of, write

import lcl_core

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def pages(drawn, demo_run, tmp_path_factory):
    """Reports of files and classes whose names are markup and formulas."""
    folder = tmp_path_factory.mktemp("pages")
    marked = shutil.copytree(drawn / "marked", folder / "marked")
    coco = json.loads((marked / "boxes.json").read_text())
    coco["categories"][0]["name"], coco["categories"][1]["name"] = MARKUP, "=$x^$"
    write(marked / "boxes.json", json.dumps(coco))
    lcl_core.run("demo", folder / "run", data=drawn / "graded", lesions=marked, settings=TINY)
    settings = NO_PRETRAINING | {"sweep.grid.arm": {MARKUP: {}, "=1": {"evaluator": "knn"}}}
    lcl_core.sweep("demo", folder / "sweep", data=drawn / "graded", settings=settings)

    write(folder / "photos" / f"{MARKUP}.png", "broken")
    exif = Image.Exif()
    exif[0x010E] = "Hidden Name"
    for seed, name in enumerate(("=1+1.jpg", f"a{MARKUP}.jpg", "third.jpg")):
        fundus(seed, 10 * seed).save(folder / "photos" / name, exif=exif)
    options = ["--out", folder / "grades.csv", "--report", folder / "grades.html", "--pictures", 2]
    invoke("grade", demo_run.folder, folder / "photos", *options, "--detector", folder / "run")
    return folder


def test_names_stay_text_in_tables_and_no_exif_reaches_an_output(pages):
    assert rows_of(pages / "grades.csv")[1]["image"] == "'=1+1.jpg"
    assert rows_of(pages / "sweep" / "table.csv")[1]["arm"] == "'=1"
    assert "Hidden" not in (pages / "grades.html").read_text() + (pages / "grades.csv").read_text()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_pages_open_offline_without_errors_and_fit_a_phone(pages):
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for name in ("run/report.html", "sweep/report.html", "grades.html"):
            page, events = (
                browser.new_page(viewport={"width": 380, "height": 800}, offline=True),
                [],
            )
            for event in ("console", "pageerror", "dialog", "request"):
                page.on(
                    event, lambda each, events=events: events.append(getattr(each, "url", each))
                )
            page.goto((pages / name).as_uri())

            assert events == [(pages / name).as_uri()]
            text = page.inner_text("body")
            assert MARKUP in text
            assert "research software" in text
            assert page.evaluate("document.documentElement.scrollWidth") <= 380
            assert page.evaluate("[...document.images].every(i => !i.complete || i.naturalWidth)")
        browser.close()
