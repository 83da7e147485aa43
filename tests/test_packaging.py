import shutil
import sys
import zipfile

from support import ROOT, finished


def test_the_wheel_has_every_file_and_only_prefixed_names(tmp_path):
    folders = {
        "lcl_core": "lcl_core",
        "plugins": "lcl_plugins",
        "cli": "lcl_cli",
        "configs": "lcl_configs",
    }
    source = tmp_path / "source"
    for folder in folders:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "example")
        )
    expected = {
        f"{name}/{path.relative_to(source / folder).as_posix()}"
        for folder, name in folders.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    finished([sys.executable, "-m", "build", "--wheel", "--no-isolation", source])
    with zipfile.ZipFile(next((source / "dist").iterdir())) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
