"""Which Python `./run` takes, and that it runs in a clone made for Windows. Nothing is installed."""

import shutil
import subprocess
import sys

import pytest

from tests.support.server import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="`run` is a POSIX shell script")

# Stands in for a Python of some version: it runs the script's own test, and only pretends to install.
PYTHON = """#!/bin/sh
case "$1 $2" in
-c*) exec "{real}" -c "import platform, sys, sysconfig; sysconfig.get_config_vars()
sys.version_info = {version}
$2" ;;
"-m venv") rm -rf "$4" && mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
"-m pip") ;;
*) echo "ran on {version}" ;;
esac
"""


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "bin").mkdir()
    for tool in ("cat", "cp", "dirname", "mkdir", "rm", "sysctl", "uname"):
        if found := shutil.which(tool):
            (tmp_path / "bin" / tool).symlink_to(found)
    for name in ("run", "requirements.txt"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def put_python(path, version):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(PYTHON.format(real=sys.executable, version=version))
    path.chmod(0o755)


def run(checkout):
    only_ours = {"PATH": str(checkout / "bin")}
    return subprocess.run([checkout / "run", "--version"], env=only_ours, capture_output=True, text=True)


def test_a_python_that_is_too_new_is_passed_over_and_its_environment_replaced(checkout):
    put_python(checkout / "bin/python3", (3, 15))
    put_python(checkout / ".venv/bin/python", (3, 15))
    put_python(checkout / "bin/python3.12", (3, 12))
    assert run(checkout).stdout == "ran on (3, 12)\n"


@pytest.mark.parametrize("version", [(3, 10), (3, 15)])
def test_without_a_supported_python_it_says_which_are(checkout, version):
    put_python(checkout / "bin/python3", version)
    ended = run(checkout)
    assert ended.returncode == 1 and "needs Python 3.11 to 3.14" in ended.stderr
    assert not (checkout / ".venv").exists()


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_a_checkout_with_autocrlf_keeps_the_scripts_line_ends(checkout):
    shutil.copy(ROOT / ".gitattributes", checkout)
    git = ["git", "-C", checkout, "-c", "core.autocrlf=true"]
    for arguments in (
        ["init", "-q"],
        ["add", "run", ".gitattributes"],
        ["checkout-index", "--prefix=out/", "run"],
    ):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    assert (checkout / "out/run").read_bytes() == (ROOT / "run").read_bytes()
