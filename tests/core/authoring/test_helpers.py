"""docs/plugins.md, the import contract and the plugins agree on one set of helpers."""

import ast
import re
import sys
import tomllib
from importlib import import_module

from support import ROOT, finished

PAGE = (ROOT / "docs" / "plugins.md").read_text()
ROWS = re.findall(
    r"^\| `([\w.]+)` \|.*\|(.*)\|$", PAGE.partition("## Helpers")[2].partition("\n## ")[0], re.M
)
DOCUMENTED = {(module, name) for module, names in ROWS for name in re.findall(r"`(\w+)`", names)}
MODULES = list(dict.fromkeys(module for module, _ in ROWS))
FOR_TESTS = {"authoring.contracts", "authoring.samples", "data.synthetic"}


def imported(source):
    """Names from the core, other than the interfaces and `lcl_core`'s own."""
    return {
        (node.module.removeprefix("lcl_core."), alias.name)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom)
        and re.match(r"lcl_core\.(?!interfaces)", node.module or "")
        for alias in node.names
    }


def test_the_docs_list_exactly_what_plugins_and_templates_import():
    sources = [path.read_text() for path in (ROOT / "plugins").rglob("*.py")]
    for template in (ROOT / "lcl_core" / "authoring" / "templates").glob("*.py.jinja"):
        sources += re.findall(r"^from lcl_core.*", template.read_text(), re.M)
    sources += re.findall(r"^```python\n(.*?)^```", PAGE, re.M | re.S)
    used = set().union(*map(imported, sources))
    for_others = {
        ("options", "Options"),
        ("authoring.samples", "patches"),
        ("files", "file_digest"),
    }
    assert used | for_others == DOCUMENTED


def test_the_toolkit_exports_exactly_what_the_docs_list():
    modules = [f"toolkit.{path.stem}" for path in (ROOT / "lcl_core/toolkit").glob("[a-z]*.py")]
    exported = {(m, name) for m in modules for name in import_module(f"lcl_core.{m}").__all__}
    assert exported == {each for each in DOCUMENTED if each[0].startswith("toolkit.")}
    assert all(hasattr(import_module(f"lcl_core.{m}"), name) for m, name in DOCUMENTED)


def test_the_import_contract_allows_exactly_those_modules():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    [rules] = filter(None, (each.get("allowed_imports") for each in contracts["contracts"]))
    documented = {re.sub(r"^toolkit\..*", "toolkit.*", module) for module in MODULES}
    allowed = {rule.removeprefix("lcl_plugins.** -> lcl_core.") for rule in rules}
    assert allowed == documented - FOR_TESTS | {"interfaces.*"}


def test_readers_and_their_helpers_import_no_torch():
    light = MODULES[: MODULES.index("toolkit.reading") + 1]
    script = [
        "import sys",
        *(f"import lcl_core.{module}" for module in light),
        "from lcl_core.registry import working",
        "print('folder' in dict(working('datasets')), 'torch' in sys.modules)",
    ]
    assert finished([sys.executable, "-c", "\n".join(script)]).stdout.split() == ["True", "False"]
