import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import write

from lcl_core import LclError
from lcl_core.config.ignored import refuse_ignored
from lcl_core.config.loading import load_config, parse_settings, presets
from lcl_core.sweeps.grid import load_sweep


def checked(name, *settings, until="report"):
    config = load_config(name, parse_settings(settings))
    refuse_ignored([config], until)
    return config


def swept(name, *settings):
    section, arms = load_sweep(str(name), parse_settings(settings))
    refuse_ignored([arm.config for arm in arms], section.until)
    return [arm.config for arm in arms]


@given(st.lists(st.tuples(st.sampled_from(["epochs", "steps"]), st.integers(1, 99)), min_size=1))
def test_the_last_length_that_is_set_counts(lengths):
    config = checked("quick", *(f"pretrain.{key}={count}" for key, count in lengths))
    key, count = lengths[-1]
    assert config.pretrain.total_steps(1000) == count * (1000 if key == "epochs" else 1)


def test_epochs_replace_inherited_steps_in_files_plugins_and_sweeps(tmp_path):
    path = write(tmp_path / "c.yaml", "extends: best\ndetector: {epochs: 7}\nlesions: {path: m}")
    assert checked(path).detector.create().options.total_steps(10) == 70
    assert checked(path, "detector.steps=3").detector.create().options.total_steps(10) == 3
    arms = swept("quick", "sweep.grid.pretrain.epochs=[1, 2]")
    assert [each.pretrain.total_steps(10) for each in arms] == [10, 20]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("quick pretrain.augmentations.colour=false", "Did you mean 'color'"),
        ("supervised evaluator.augmentations.flop=false", "Did you mean 'flip'"),
        ("quick pretrain.milestones=[0.5]", "pretrain.milestones: no effect.*cosine"),
        ("paper lesions.path=m detector.milestones=[30,60]", "shares of training"),
        ("supervised evaluator.decay=step", "evaluator.decay.*needs milestones"),
        ("best pretrain.nesterov=true", "pretrain.nesterov.*sgd"),
        ("lesion-maps pretrain.head.out=64", "pretrain.head.out.*lesion-map does not use it"),
        ("quick data.fold=1", "data.fold.*data.folds is not set"),
        ("quick data.pretrain_on_folds=true", "data.folds is not set"),
        ("quick data.test=other data.test_fraction=0.3", "data.test gives the test set"),
        ("quick data.label_draw=2", "every draw has all labels"),
        ("quick data.full_validation=true", "full_validation: .*every draw has all labels"),
        ("quick data.label_count=9 data.label_fraction=0.5", "label_fraction: .*label_count says"),
        ("imagenet pretrain.lr=0.1", "does not pretrain, so lr would have no effect"),
        ("imagenet detector.steps=9 mining.threshold=0.8", "detector.steps, mining.threshold: no"),
        ("imagenet lesions.path=m", "--lesions.*does not pretrain"),
        ("quick reuse.encoder=e.pt lesions.path=m", "--lesions.*--encoder takes the place"),
        ("quick reuse.encoder=e.pt data.pretrain=[more]", "data.pretrain: no effect"),
        ("quick-simclr reuse.detector=d", "--detector.*use no lesions"),
        ("quick pretrain.sampler=whole-image lesions.path=absent", "--lesions.*use no lesions"),
        ("quick reuse.detector=d detector.steps=9", "detector.steps: .*--detector takes the"),
        ("quick pretrain=null mining.threshold=0", "mining.threshold: .*does not pretrain"),
        ("quick pretrain.lr=1 pretrain=null", "pretrain.lr: .*a later setting replaces"),
        ("quick pretrain.sampler=whole-image mining.border=3", "mining.border: .*use no lesions"),
        ("quick lesions.path=m lesions.default_detector=d", "default_detector: .*on the marks"),
        (
            "lesions lesions.ignore=[MA] mining.border=3",
            "ignore, mining.border: .*is mined",
        ),
        ("lesions grader.mirror=true", "grader.mirror: .*uses no encoder"),
        ("imagenet data.scale=1-3 grader.target_sensitivity=0.8", "no referable grades"),
        ("quick lesions.healthy=true", "no lesion marks are given"),
        ("quick lesions.path=m detector.healthy_weight=2", "weight: .*lesions.healthy is false"),
        ("best lesions.path=m detector.sure=2", "sure: .*lesions.self_training is false"),
        ("quick data.fold=1 pretrain.milestones=[0.5]", "(?s)data.fold.*\npretrain.milestones"),
    ],
)
def test_a_setting_without_effect_is_refused(command, message):
    with pytest.raises(LclError, match=message):
        checked(*command.split())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("imagenet sweep.repeat.data.fold=3", "data.folds is not set"),
        ("table1 mining.threshold=0.5", "--set mining.threshold: the sweep replaces it"),
        ("table2 pretrain.augmentations.color.hue=0", "the sweep replaces it"),
        ("table2 reuse.encoder=e.pt", "pretrain.augmentations: no effect"),
        ("table1 sweep.grid.pretrain.lr=[1,2]", "the axis pretrain.lr changes nothing"),
        ("table1 sweep.grid.mining.treshold=null", "Did you mean 'mining.threshold'"),
        ("imagenet sweep.grid.seed=2 sweep.repeat.seed=2", "both grid and repeat"),
    ],
)
def test_a_sweep_of_identical_runs_or_over_a_setting_is_refused(command, message):
    with pytest.raises(LclError, match=message):
        swept(*command.split())


def test_a_key_that_some_run_of_a_sweep_uses_is_no_mistake(caplog):
    methods = "sweep.grid.method={start: {pretrain: null}, lesions: {}}"
    arms = swept("quick", methods, "sweep.grid.pretrain.lr=[1, 2]", "mining.threshold=0.1")
    assert [each.pretrain and each.pretrain.lr for each in arms] == [None, None, 1, 2]
    assert not caplog.text


@pytest.mark.parametrize("name", presets())
def test_presets_and_their_saved_configs_are_never_refused(name, tmp_path):
    is_sweep = "sweep" in yaml.safe_load(presets()[name].read_text())
    config = swept(name)[0] if is_sweep else checked(name)
    saved = write(tmp_path / "config.yaml", yaml.safe_dump(config.dump(), sort_keys=False))
    assert checked(saved) == config
    assert not checked(saved).was_set("lesions.ignore")


def test_the_keys_of_a_stage_that_is_switched_off_are_refused(tmp_path):
    path = write(tmp_path / "c.yaml", "extends: quick\npretrain: {lr: 1}\nlesions: {path: m}")
    with pytest.raises(LclError, match=r"pretrain.lr, --lesions .*: no effect, because --encoder"):
        checked(path, "reuse.encoder=e.pt")
    assert (
        checked("imagenet", "lesions.path=m", "detector.steps=9", until="mine").detector.steps == 9
    )


def test_a_command_may_keep_its_marks_while_another_sampler_is_tried(tmp_path, caplog):
    checked("quick", "pretrain.sampler=whole-image", f"lesions.path={tmp_path}")
    assert "--lesions (lesions.path): no effect" in caplog.text


def test_an_edit_to_a_saved_config_that_does_nothing_is_named(tmp_path, caplog):
    tree = load_config("quick").dump()
    tree["pretrain"]["epochs"] = 50
    assert checked(write(tmp_path / "config.yaml", yaml.safe_dump(tree))).pretrain.steps == 180
    assert "pretrain.epochs: no effect" in caplog.text


def test_short_forms_and_the_order_of_options_lose_nothing():
    assert checked("imagenet", "evaluator.k=3", "evaluator=knn").evaluator.k == 3
    assert checked("paper", "data=photos").data.full_validation

    def augmentations(*settings):
        chosen = checked("supervised", *settings).evaluator.augmentations
        return [each["name"] for each in chosen]

    without_flips = "evaluator.augmentations.flip=false"
    assert augmentations(without_flips) == ["crop", "rotation", "color"]
    assert augmentations("evaluator.augmentations=[crop, flip]", without_flips) == ["crop"]
