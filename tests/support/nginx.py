"""A real nginx on loopback, with the `location` block that docs/server.md shows."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.server import ROOT
from tests.support.waiting import eventually


@contextmanager
def nginx_in_front_of(url):
    """Gives the address of the page."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if program is None:
        (pytest.fail if os.environ.get("FOOTNOTE_REQUIRE_ALL") == "1" else pytest.skip)(
            "nginx is not on PATH."
        )
    location = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/server.md").read_text("utf-8"), re.DOTALL)[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    scratch = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    server = f"server {{ listen 127.0.0.1:{port}; {location.replace('http://127.0.0.1:7860', url)} }}"
    with tempfile.TemporaryDirectory() as folder:
        one_process = "daemon off; master_process off; pid pid; events {}"
        Path(folder, "nginx.conf").write_text(f"{one_process} http {{ access_log off; {scratch} {server} }}")
        page = f"http://127.0.0.1:{port}/footnote"

        def answers():
            assert process.poll() is None
            with suppress(httpx.ConnectError):
                return httpx.get(f"{page}/healthz", trust_env=False).is_success

        with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                eventually(answers)
                yield page
            finally:
                process.terminate()
