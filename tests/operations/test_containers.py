"""The facts in the container files that could drift from the product. No container is started."""

import json
import re
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from rag.errors import InvalidInput
from rag.settings import Settings
from ui import server
from ui.cli.arguments import build_parser

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def test_the_qdrant_server_has_the_clients_version():
    client = re.search(r"^qdrant-client==(\d+\.\d+)\.", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    assert SERVICES["qdrant"]["image"].startswith(f"qdrant/qdrant:v{client[1]}.")


def test_the_image_has_the_python_that_the_pins_were_made_for_and_all_of_the_package():
    python = re.search(r"--python-version (\S+)", (ROOT / "requirements.txt").read_text())[1]
    assert DOCKERFILE.startswith(f"FROM python:{python}-")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"],
        project["project"]["readme"],
    }
    needed |= {*project["project"]["license-files"], "pyproject.toml", "requirements.txt"}
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules and {rule[1:] for rule in rules if rule.startswith("!")} == needed


def test_the_commands_exist_and_only_compose_listens_beyond_loopback():
    parse = build_parser().parse_args
    app = parse(SERVICES["app"]["command"])
    assert app.in_container and parse(SERVICES["worker"]["command"]).command == "worker"
    assert not parse(json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.MULTILINE)[1])).in_container
    published = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert published == [f"127.0.0.1:{app.port}:{app.port}"]
    assert f"('127.0.0.1', {app.port})" in DOCKERFILE


@pytest.mark.parametrize("name", ["app", "worker"])
def test_the_settings_exist_and_name_servers_that_can_be_reached(name):
    service = SERVICES[name]
    environment = service["environment"]
    assert environment.keys() <= set(map(Settings.variable, Settings.model_fields))
    assert f"data:{Settings.from_env(environment).data_dir}" in service["volumes"]
    for variable in ("DATABASE_URL", "QDRANT_URL", "OLLAMA_BASE_URL"):
        other = SERVICES[urlsplit(environment[variable]).hostname]
        assert set(other.get("networks", ["default"])) & set(service["networks"])
        assert other["healthcheck"]["test"]


def test_the_gpu_file_only_gives_ollama_the_cards():
    (name, added), *others = yaml.safe_load((ROOT / "compose.gpu.yaml").read_text())["services"].items()
    assert name == "ollama" and name in SERVICES and not others and list(added) == ["deploy"]
    assert added["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


def test_there_is_no_default_password_and_footnote_is_not_root():
    password = SERVICES["postgres"]["environment"]["POSTGRES_PASSWORD"]
    assert password.startswith("${POSTGRES_PASSWORD:?")
    assert urlsplit(SERVICES["app"]["environment"]["DATABASE_URL"]).password == "${POSTGRES_PASSWORD}"
    assert int(re.findall(r"^USER (\S+)", DOCKERFILE, re.MULTILINE)[-1]) > 0


def test_the_switch_widens_the_address_only_inside_a_container(services, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "CONTAINER_MARKS", [mark := tmp_path / "mark"])
    with pytest.raises(InvalidInput, match="not a Docker or Podman container"):
        server.allowed_host(services, "127.0.0.1", in_container=True)
    mark.touch()
    assert server.allowed_host(services, "127.0.0.1", in_container=False) == "127.0.0.1"
    assert server.allowed_host(services, "127.0.0.1", in_container=True) == "0.0.0.0"
