"""Imports run one way, and nothing heavy loads before it is needed."""

import ast
import graphlib
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = {"panosynth": "panosynth", "panotrain": "panotrain", "panosynth_cli": "cli"}
MODULES = {
    ".".join([package, *file.relative_to(ROOT / folder).with_suffix("").parts]): file
    for package, folder in FOLDERS.items()
    for file in (ROOT / folder).rglob("*.py")
}


def imported_by(module):
    """Those inside functions too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for alias in node.names:
                options = (f"{base}.{alias.name}", f"{base}.{alias.name}.__init__")
                yield next(
                    (name for name in (*options, f"{base}.__init__") if name in MODULES), base
                )


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("panosynth", {"torch", "panotrain", "panosynth_cli", "click"}),
        ("panotrain", {"panosynth_cli", "click"}),
    ],
)
def test_imports_run_one_way(package, forbidden):
    modules = [module for module in MODULES if module.startswith(f"{package}.")]
    used = {name.partition(".")[0] for module in modules for name in imported_by(module)}
    assert "numpy" in used
    assert used & forbidden == set()


def test_there_are_no_cycles():
    graph = {module: set(imported_by(module)) & set(MODULES) for module in MODULES}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("panosynth.errors") < order.index("panosynth.cameras")


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.parametrize("program", ["synth", "train"])
def test_help_loads_nothing_heavy(program):
    result = run_python(f"""
import sys
from panosynth_cli.{program} import main
for command in [[], *([name] for name in main.list_commands(None))]:
    main([*command, "--help"], standalone_mode=False)
print("loaded:", *{{"torch", "numba", "scipy", "cv2", "h5py", "pydantic"}} & set(sys.modules))
""")
    assert result.stdout.endswith("loaded:\n"), result.stdout[-80:] + result.stderr


def test_panotrain_says_what_to_install():
    result = run_python("""
import sys
sys.modules["torch"] = None
from panosynth_cli.train import main
main(["models"])
""")
    assert result.returncode == 1
    assert '"panosynth[train]"' in result.stderr
    assert "Traceback" not in result.stderr
