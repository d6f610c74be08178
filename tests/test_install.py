"""The pinned requirements, and the wheel at work outside the checkout."""

import ast
import json
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.server import ROOT, clean_environment
from tests.support.wire import WireServer

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
NEEDED = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["speech"]
PACKAGES = "rag", "storage", "ui"


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def test_requirements_pin_all_that_pyproject_asks_for_and_no_linter_or_torch():
    lines = [
        line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")
    ]
    pins = [re.fullmatch(r"([\w.-]+)==([\w.]+)( ; .+)?", line) for line in lines]
    assert all(pins), "each line is a pin: no address, path or option"
    for wanted in map(Requirement, NEEDED + PROJECT["optional-dependencies"]["test"]):
        versions = [pin[2] for pin in pins if pin[1] == canonicalize_name(wanted.name)]
        stale = f"requirements.txt lacks {wanted}: run the command in its header"
        assert versions and all(version in wanted.specifier for version in versions), stale
    assert not names(lines) & (names(PROJECT["optional-dependencies"]["lint"]) | {"torch"})


def test_every_imported_library_is_declared():
    imported = set()
    for file in (file for package in PACKAGES for file in (ROOT / package).rglob("*.py")):
        if "samples" in file.relative_to(ROOT).parts:  # the script that made one is not part of the product
            continue
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {name.name.split(".")[0] for name in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    declared, providers = names(NEEDED), packages_distributions()
    libraries = imported - sys.stdlib_module_names - set(PACKAGES)
    assert {name for name in libraries if not names(providers.get(name, [])) & declared} == set()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    (wheel,) = folder.glob("*.whl")
    # An environment that uv made has no pip.
    install = [sys.executable, "-m", "pip", "install"]
    if uv := shutil.which("uv"):
        install = [uv, "pip", "install", "--python", sys.executable, "--no-cache"]
    subprocess.run([*install, "--no-deps", "--no-index", "--target", folder / "site", wheel], check=True)
    return folder / "site"


@pytest.fixture
def outside(installed, tmp_path):
    """Options for a process that finds the installed copy first."""
    with WireServer() as wire:
        variables = wire.environment("quotes") | {"PYTHONPATH": str(installed)}
        yield {"cwd": tmp_path, "env": clean_environment(tmp_path / "data", variables), "text": True}


def test_the_wheel_holds_every_file_of_the_packages(installed):
    def files(root):
        found = (file for package in PACKAGES for file in (root / package).rglob("*") if file.is_file())
        relative = (file.relative_to(root) for file in found if "__pycache__" not in file.parts)
        return {file for file in relative if not any(part.startswith(".") for part in file.parts)}

    assert files(installed) == files(ROOT)


def test_the_installed_command_does_the_main_job(installed, outside, tmp_path):
    where = [sys.executable, "-c", f"import {', '.join(PACKAGES)}; print(rag, storage, ui)"]
    assert subprocess.check_output(where, **outside).count(repr(str(installed))[1:-1]) == 3

    rag = shutil.which("rag", path=installed / "bin")
    (tmp_path / "kiln.md").write_text("# Kiln\n\nThe kiln is fired to 1,240 degrees on Fridays.\n")
    assert subprocess.check_output([rag, "ingest", "kiln.md"], **outside).startswith("ready")

    command = [rag, "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **outside) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            answer = json.loads(
                subprocess.check_output([rag, "ask", "How hot is the kiln?", "--json"], **outside)
            )
            assert "1,240 degrees" in answer["answer"]
            assert answer["sources"][0]["document"] == "kiln.md"

            with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
                assets = set(re.findall(r"\bui/[\w/.-]+\.\w+", http.get("/").raise_for_status().text))
                assert {"css", "js"} <= {asset.rpartition(".")[2] for asset in assets}
                assert {asset for asset in assets if not http.get(asset).is_success} == set()
        finally:
            server.terminate()
    assert server.returncode == 0 or sys.platform == "win32"
