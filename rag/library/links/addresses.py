"""Which addresses a link may lead to."""

import socket
from collections.abc import Sequence, Set
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from rag.errors import FootnoteError

LONGEST_URL = 4000
PORTS = {"http": 80, "https": 443}

_GLOBAL_V6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Older Pythons take these for global. The IPv6 ones include tunnels to any IPv4 address, and the last is
# the host of every Azure machine.
_NOT_PUBLIC = [
    ip_network(each)
    for each in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20", "168.63.129.16")
]


class LinkRefused(FootnoteError):
    """Nothing was sent to the address."""

    type = "link_refused"


class LinkFailed(FootnoteError):
    """The address gave nothing that could be kept."""

    type = "link_failed"


def parse(given: str, base: httpx.URL | None = None) -> httpx.URL:
    """In the one spelling by which it is known again. `base` is the address that redirected to it."""
    if len(given) > LONGEST_URL:
        raise LinkRefused(f"An address may have {LONGEST_URL:,} characters at most.")
    try:
        url = base.join(given.strip()) if base else httpx.URL(given.strip())
        is_valid = bool(url.host) and b"%" not in url.raw_host and 0 < port_of(url) < 2**16
    except (httpx.InvalidURL, ValueError):
        raise LinkRefused("This is not a valid web address.") from None
    if url.scheme not in PORTS:
        raise LinkRefused("Only addresses that begin with http:// or https:// are fetched.")
    if not is_valid:
        raise LinkRefused("This is not a valid web address.")
    if url.userinfo:
        raise LinkRefused("The address holds a user name or a password, and Footnote sends neither.")
    return url.copy_with(raw_path=url.raw_path, fragment=None)


def port_of(url: httpx.URL) -> int:
    return PORTS.get(url.scheme, 1) if url.port is None else url.port


def resolve(host: str, port: int) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]


def check(url: httpx.URL, addresses: Sequence[str], private_hosts: Set[str]) -> None:
    """`addresses` are what its host resolved to. One that is not public refuses them all."""
    hosts = {url.host.rstrip("."), url.raw_host.decode().rstrip(".")}
    written = {f"[{host}]" if ":" in host else host for host in hosts}
    if private_hosts & {*hosts, *written, *(f"{host}:{port_of(url)}" for host in written)}:
        return
    if not all(is_public(ip_address(each)) for each in addresses):
        raise LinkRefused(
            f"{url.host} is on this computer or a private network, so it is not fetched. "
            "To allow it, name it in LINK_PRIVATE_HOSTS."
        )


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_V6:
            return False
    return address.is_global and not address.is_multicast and not any(address in x for x in _NOT_PUBLIC)
