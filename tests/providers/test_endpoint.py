import shutil
import ssl
import subprocess
import sys

import pytest

from rag.errors import ProviderError
from rag.models.providers.endpoint import address
from rag.settings import Settings
from rag.types import LOCAL_USER
from rag.vendors import OLLAMA
from tests.support.providers import ask
from tests.support.wire import PROVIDERS, WireServer


@pytest.mark.parametrize(
    ("host", "url"),
    [
        (None, "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        ("box:9", "http://box:9"),
        (":9", "http://127.0.0.1:9"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("[::]:9", "http://[::1]:9"),
        ("[::1]", "http://[::1]:11434"),
        ("http://box", "http://box"),
        ("https://box/ollama/", "https://box/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url):
    assert address(OLLAMA, Settings(ollama_host=host)) == url


def test_the_base_url_comes_before_the_host():
    assert address(OLLAMA, Settings(ollama_host="box", ollama_base_url="http://other:9")) == "http://other:9"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("openssl"):
        pytest.skip("needs `openssl`, and Linux, where a variable can name the system's certificates")
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 1 -subj /CN=test"
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True)
    return folder / "cert.pem", folder / "key.pem"


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_every_client_trusts_the_systems_certificates_and_no_others(
    make, provider, certificate, monkeypatch
):
    # Another test may have called truststore.inject_into_ssl(), whose class cannot act as a server.
    standard = next(kind for kind in ssl.SSLContext.__mro__ if kind.__module__ == "ssl")
    context = standard(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate)
    secure = WireServer()
    secure.http.socket = context.wrap_socket(secure.http.socket, server_side=True)
    secure.url = secure.url.replace("http:", "https:")
    with secure:
        providers = make(**secure.settings(provider))
        with monkeypatch.context() as system:
            system.setenv("SSL_CERT_FILE", str(certificate[0]))
            assert (await providers.state(LOCAL_USER, provider)).problem is None
            model = await providers.resolve(LOCAL_USER)
            assert (await ask(model))[-1].reason == "complete"
        with pytest.raises(ProviderError, match="certificate"):
            await ask(model)
