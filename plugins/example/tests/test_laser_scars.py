import numpy as np
import pytest
from PIL import ImageDraw

import lcl_core
from lcl_core.authoring.contracts import check_plugin
from lcl_core.data.synthetic import draw_fundus


@pytest.mark.parametrize(
    ("kind", "name"), [("datasets", "scar-lists"), ("detectors", "scar-template")]
)
def test_keeps_the_contract(kind, name):
    check_plugin(kind, name)


def test_the_preset_finds_scars_and_gives_a_grader(tmp_path):
    rng, data = np.random.default_rng(0), tmp_path / "data"
    data.mkdir()
    for number in range(30):
        image, lines = draw_fundus(rng, lesions=0, height=256).image, []
        for place in rng.choice(25, 2 + 6 * (number % 2), replace=False):
            x, y = 100 + 30 * (place % 5), 68 + 30 * (place // 5)
            ImageDraw.Draw(image).circle((x, y), 7, fill=(40, 30, 20), outline="wheat", width=3)
            lines.append(f"{x} {y} 7")
        image.save(data / f"{number}.png")
        (data / f"{number}.scars").write_text("\n".join(lines))
    (data / "grades.csv").write_text(
        "image,grade\n" + "".join(f"{n},{n % 2 * 4}\n" for n in range(30))
    )

    small = {
        "preprocessing.size": 128,
        "encoder": {"architecture": "resnet10t", "pretrained": False},
        "pretrain": {"steps": 2, "batch_size": 8, "view_size": 32, "sampler": {"patch_size": 32}},
    }
    result = lcl_core.run("laser-scars", tmp_path / "run", data=data, lesions=data, settings=small)

    assert result.metrics["detector"]["classes"]["laser_scar"]["ap50"] > 0.8
    assert lcl_core.load_grader(tmp_path / "run").grade(data / "0.png")[0].status == "ok"
