import json
import os
import sys

import click
import pytest
from support import LCL, finished, invoke, rows_of, write

from lcl_cli.main import lcl


def test_help_imports_nothing_heavy():
    imports = finished([sys.executable, "-X", "importtime", *LCL[1:], "--help"]).stderr.split()
    assert not {"torch", "numpy", "pydantic"} & {*imports}


def test_commands_about_data_work_without_torch(drawn, tmp_path):
    labels = drawn / "graded" / "labels.csv"
    for command in (
        ["check", drawn / "graded"],
        ["prepare", drawn / "graded", "--out", tmp_path],
        ["score", labels, labels],
    ):
        assert (
            "torch"
            not in finished([sys.executable, "-X", "importtime", *LCL[1:], *command]).stderr.split()
        )


def test_without_opencvs_libraries_only_mmdetection_is_lost(demo_run, drawn, tmp_path):
    write(tmp_path / "cv2.py", "raise ImportError('libGL.so.1: cannot open shared object file')")
    options = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    photo = drawn / "graded" / "0_left.jpg"
    finished([*LCL, "grade", demo_run.folder, photo, "--out", tmp_path / "grades.csv"], **options)
    with pytest.raises(AssertionError, match="apt-get install libgl1"):
        finished(
            [*LCL, "detect", demo_run.folder, photo, "--out", tmp_path / "boxes.json"], **options
        )


def test_every_command_has_an_example():
    def commands(group):
        for command in group.commands.values():
            yield command
            yield from commands(command) if isinstance(command, click.Group) else ()

    assert all("Example:" in command.epilog for command in commands(lcl))


def test_the_shell_can_complete_commands():
    words = {"_LCL_COMPLETE": "bash_complete", "COMP_WORDS": "lcl gr", "COMP_CWORD": "1"}
    assert finished(LCL, env=os.environ | words).stdout == "plain,grade\n"


def test_json_outputs(drawn):
    audit = json.loads(invoke("check", drawn / "graded", "--json").stdout)
    assert (audit["images"], audit["grades"]["4"], audit["problems"]) == (60, 12, [])
    assert "mmdet" in json.loads(invoke("plugins", "list", "--json").stdout)["detectors"]


def test_grades_by_patient(demo_run, drawn, tmp_path):
    invoke(
        "grade", demo_run.folder, drawn / "graded", "--out", tmp_path / "out.csv", "--by", "patient"
    )
    assert len(rows_of(tmp_path / "out.csv")) == 30


def test_only_an_earlier_result_is_overwritten(demo_run, drawn, tmp_path):
    mine, photo = (
        write(tmp_path / "labels.csv", "image,grade\na,1\n"),
        drawn / "graded" / "0_left.jpg",
    )
    for command in ("grade", "detect", "embed"):
        assert (
            "not an earlier result"
            in invoke(command, demo_run.folder, photo, "--out", mine, fails=True).stderr
        )
        for _ in range(2):
            invoke(command, demo_run.folder, photo, "--out", tmp_path / f"{command}.csv")
    assert mine.read_text() == "image,grade\na,1\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check {tmp}/nowhere", "nowhere: no such file"),
        ("check {tmp}/empty", "found no photographs"),
        ("grade {run} {tmp}/empty --out {tmp}/o.csv", "holds no photographs"),
        ("grade {run} {data} --out {tmp}/file/o.csv", "not a writable folder"),
        ("grade {run} {data} --out {tmp}/o.xlsx", "would hold CSV"),
        ("detect {run} {data} --out {tmp}/o.npz", "would hold JSON"),
        ("grade {run} {data} --out {tmp}/o.csv --report {run}/report.html", "not an earlier"),
        ("grade {run} {data} --out {tmp}/o.csv --pictures 5", "--pictures is for --report"),
        ("run imagenet --data {data} --out {tmp}/o --set data.test={data}/../marked", "no grades"),
        ("grade {tmp} {data} --out {tmp}/o.csv", "not an LCL grader"),
        ("prepare {data} --out {tmp}/file/o", "Not a directory"),
        ("prepare {data} --out {tmp}/o --size 5", "size: Input should be greater"),
        ("run imagenet --out {tmp}/o", "--data PATH"),
        ("run imagenet --data {data} --out {tmp}/o --set seed", "KEY=VALUE"),
        (
            "run imagenet --data {data} --out {tmp}/o --set encoder.architecture=resnet81",
            "not a timm model",
        ),
        ("run imagenet --data {data}/../marked --out {tmp}/o", "found no grades"),
        ("run imagenet --data {data} --out {tmp}", "not an LCL run folder"),
        ("sweep imagenet --data {data} --out {tmp}/o", "nothing to sweep"),
        ("plugins new losss a", "Did you mean 'losses'"),
    ],
)
def test_a_mistake_is_one_message_and_leaves_nothing_behind(
    arguments, message, drawn, tiny_run, tmp_path
):
    (tmp_path / "empty").mkdir()
    write(tmp_path / "file", "")
    words = [
        each.format(tmp=tmp_path, run=tiny_run.folder, data=drawn / "graded")
        for each in arguments.split()
    ]
    assert message in invoke(*words, fails=True).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "file"]
