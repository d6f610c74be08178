import os
import subprocess
import sys

import pytest

from tests.support.server import ROOT


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Each server is forked.")
@pytest.mark.parametrize("rounds", [1, pytest.param(6, marks=pytest.mark.slow)])
def test_a_killed_server_loses_and_doubles_nothing(rounds):
    # A process of its own, since one that has threads cannot safely fork.
    command = [sys.executable, "-m", "benchmarks.kills", "--rounds", str(rounds), "--seed", "1"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"{rounds}  kills while changing" in done.stdout
