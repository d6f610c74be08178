"""No test here can look a name up, or connect to anything but the servers that it has started."""

import socket
from types import SimpleNamespace

import pytest

from rag.library.links import fetching
from tests.support.site import Site

REAL_CONNECT = fetching.connect


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        yield site


@pytest.fixture(autouse=True)
def network(monkeypatch, site):
    """`names` is the resolver's table, and `routes` gives the port of our own that plays each address."""
    network = SimpleNamespace(
        names={}, routes={("127.0.0.1", site.port): site.port}, proxies={}, looked_up=[]
    )

    def resolve(host, port):
        network.looked_up.append(host)
        if host in network.names:
            return network.names[host]
        return [each[4][0] for each in socket.getaddrinfo(host, port, flags=socket.AI_NUMERICHOST)]

    def connect(address, port, seconds):
        if (address, port) not in network.routes:
            pytest.fail(f"It would have connected to {address}, port {port}")
        return REAL_CONNECT("127.0.0.1", network.routes[address, port], seconds)

    monkeypatch.setattr(fetching, "resolve", resolve)
    monkeypatch.setattr(fetching, "connect", connect)
    monkeypatch.setattr(fetching, "getproxies", lambda: network.proxies)
    monkeypatch.setattr(fetching, "proxy_bypass", lambda host: host == "direct.example")
    site.requests.clear()
    return network
