import subprocess
import sys
from pathlib import Path

PROGRAM = """
import sys
from ui.web.quick_import import import_gradio

opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
import_gradio()
assert not [path for path in opened if "gradio" in path and path.endswith(".pyi")]
assert "mcp" not in sys.modules
assert not [finder for finder in sys.meta_path if type(finder).__module__ == "ui.web.quick_import"]

import importlib.util, os, gradio

assert importlib.util.find_spec("mcp")
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
with gradio.Blocks() as blocks:
    gradio.Button().click(lambda: None)
assert len(blocks.fns) == 1
"""


def test_gradio_works_without_its_stubs_and_leaves_the_mcp_sdk_for_later():
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
