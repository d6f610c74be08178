import os
import subprocess
import sys

import pytest

from tests.support.server import ROOT


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Each server is forked.")
def test_a_killed_server_loses_and_doubles_nothing():
    # A process of its own, since one that has threads cannot safely fork.
    command = [sys.executable, "-m", "benchmarks.kills", "--rounds", "3", "--seed", "1"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "3  kills while changing" in done.stdout
