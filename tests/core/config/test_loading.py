import jsonschema
import pytest
import yaml
from support import write

from lcl_core import LclError
from lcl_core.api.schema import json_schema
from lcl_core.config.loading import load_config, parse_settings, presets
from lcl_core.sweeps.grid import load_sweep
from lcl_core.training.schedule import Schedule


def test_the_paper_preset_has_the_papers_values():
    config = load_config("paper").dump()
    detector, pretrain = config["detector"], config["pretrain"]
    assert (
        detector.items()
        >= {"model": "r50-fpn", "optimizer": "adam", "lr": 0.01, "epochs": 100}.items()
    )
    assert (detector["decay"], detector["milestones"], detector["steps"]) == (
        "step",
        [0.5, 0.8],
        None,
    )
    assert "faster_rcnn_r50_fpn_1x_coco" in detector["start"]
    assert "microaneurysm" in config["lesions"]["ignore"]
    assert (config["preprocessing"]["size"], config["mining"]["threshold"]) == (512, 0.8)
    assert config["encoder"]["architecture"].startswith("resnet50")
    assert (
        pretrain.items()
        >= {"batch_size": 768, "epochs": 1000, "steps": None, "view_size": 128}.items()
    )
    assert (pretrain["optimizer"], pretrain["lr"], pretrain["decay"]) == ("sgd", 0.001, "cosine")
    assert (pretrain["sampler"]["name"], pretrain["sampler"]["patch_size"]) == ("lesion", 128)
    assert (pretrain["loss"]["name"], pretrain["loss"]["temperature"]) == ("nt-xent", 0.07)
    assert pretrain["head"] == {"hidden": None, "out": 128, "final_relu": True}
    crop, rotation, color, grey = pretrain["augmentations"]
    assert (crop["factor"], rotation["degrees"], grey["p"]) == ([0.8, 1.2], 180, 0.2)
    assert [color[k] for k in ("brightness", "contrast", "saturation", "hue")] == [
        0.4,
        0.4,
        0.4,
        0.1,
    ]


@pytest.mark.parametrize("name", presets())
def test_every_preset_is_valid_for_lcl_and_for_editors(name):
    tree = yaml.safe_load(presets()[name].read_text())
    assert load_sweep(name, {})[1] if "sweep" in tree else load_config(name)
    jsonschema.validate(tree, json_schema())


def test_the_schema_catches_a_typo():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"pretrain": {"loss": {"name": "dcl", "temprature": 1}}}, json_schema())


def test_extends_and_set(tmp_path):
    write(tmp_path / "base.yaml", "extends: quick\npretrain: {lr: 1e-2, loss: {temperature: 0.3}}")
    child = write(tmp_path / "sub" / "child.yaml", "extends: ../base.yaml\nseed: 3")
    settings = [
        "pretrain.augmentations.color.hue=0",
        "pretrain.augmentations.flip=false",
        "evaluator.name=knn",
    ]
    config = load_config(child, parse_settings(settings))
    assert (config.seed, config.pretrain.lr, config.pretrain.loss.temperature) == (3, 0.01, 0.3)
    assert [each.name for each in config.pretrain.augmentations] == [
        "crop",
        "rotation",
        "color",
        "grayscale",
    ]
    assert (config.pretrain.augmentations[2].hue, config.evaluator.name) == (0, "knn")


def test_another_plugin_starts_from_its_own_defaults_and_the_same_one_keeps_its_options():
    assert (
        "temperature" not in load_config("paper", {"pretrain.loss": "vicreg"}).pretrain.loss.dump()
    )
    assert load_config("quick", {"pretrain.loss": "nt-xent"}).pretrain.loss.temperature == 0.1


def test_a_saved_config_loads_as_it_was(tmp_path):
    config = load_config("released", {"evaluator": "finetune", "data.pretrain": ["more"]})
    assert load_config(write(tmp_path / "c.yaml", yaml.safe_dump(config.dump()))) == config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: quik", "Did you mean 'quick'"),
        ("extends: quick\npretrian: {}", "Did you mean 'pretrain'"),
        (
            "extends: quick\npretrain: {loss: {temprature: 1}}",
            "pretrain.loss.*Did you mean 'temperature'",
        ),
        ("extends: quick\ndetector: mmdt", "Did you mean 'mmdet'"),
        ("extends: quick\npretrain: {lr: -1}", "pretrain.lr: Input should be greater than 0"),
        ("extends: quick\nseed: 1\nseed: 2", "line 3.*twice"),
        ("extends: bad.yaml", "extends itself"),
        ("extends: table1", "lcl sweep"),
        ("a: [", "not valid YAML"),
        ("- quick", "a map of keys"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: &a [*a, *a]", "limit of 100,000"),
        ("#" * 2**21, "limit of 1 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_its_cause(tmp_path, text, message):
    with pytest.raises(LclError, match=message):
        load_config(write(tmp_path / "bad.yaml", text))


def test_learning_rates():
    steps = Schedule(lr=0.01, decay="step", milestones=[0.5, 0.8])
    assert [steps.rate(n, 100) for n in (49, 50, 79, 80)] == pytest.approx([1e-2, 1e-3, 1e-3, 1e-4])
    cosine = Schedule(lr=1, warmup_steps=3)
    assert [cosine.rate(n, 100) for n in (0, 50, 100)] == pytest.approx([0.25, 0.5, 0])
