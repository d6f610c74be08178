import gzip
import ssl
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rag.errors import InvalidInput
from rag.library.links import fetching
from rag.library.links.addresses import LinkFailed, LinkRefused, parse
from rag.settings import Settings
from tests.support.site import Site

PUBLIC = "93.184.216.34"  # only ever played by a server on loopback


@pytest.fixture
def get(tmp_path):
    def get(url, allowed="127.0.0.1"):
        hosts = Settings.from_env({"LINK_PRIVATE_HOSTS": allowed}).link_private_hosts
        fetching.fetch(parse(url), tmp_path / "got", hosts or set())
        return (tmp_path / "got").read_bytes()

    return get


@pytest.fixture
def public(network, site):
    network.names["news.example"] = [PUBLIC]
    network.routes[PUBLIC, 80] = site.port
    return "http://news.example"


NOT_PUBLIC = """127.0.0.1 127.1 2130706433 0x7f.1 0x7f000001 017700000001 0177.0.0.1 0 0.0.0.0 10.1.2.3
172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1
255.255.255.255 [::1] [::] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::127.0.0.1] [64:ff9b::a00:1] [64:ff9b:1::1]
[2002:7f00:1::] [2001::1] [fe80::1] [fe80::1%25eth0] [fd00:ec2::254] [fec0::1] [ff02::1] intranet.example
mixed.example"""


def test_what_is_not_public_is_refused_without_connecting_and_at_every_hop(get, network, site, public):
    network.names |= {"intranet.example": ["10.0.0.7"], "mixed.example": [PUBLIC, "192.168.0.2"]}
    for host in NOT_PUBLIC.split():
        with pytest.raises(LinkRefused):
            get(f"http://{host}/", allowed="")
        site.serve("/away", status=302, Location=f"http://{host}/")
        with pytest.raises(LinkRefused):
            get(f"{public}/away", allowed="")


@pytest.mark.parametrize(
    ("url", "why"),
    [
        *((url, "http:// or https://") for url in ("file:///a.txt", "ftp://a.example/", "a.example", "")),
        *(
            (url, "not a valid")
            for url in ("http://", "http://a.example:99999/", "http://a.example/\r\nX: y")
        ),
        ("http://ada:secret@a.example/", "user name or a password"),
        pytest.param("http://a.example/" + "a" * 4000, "at most", id="long"),
    ],
)
def test_only_plain_web_addresses_are_taken(get, url, why):
    with pytest.raises(LinkRefused, match=why):
        get(url)


def test_one_address_has_one_spelling():
    spellings = ("HTTP://News.Example:80", " http://news.example/#top", "http://news.example/a/../")
    assert {str(parse(each)) for each in spellings} == {"http://news.example/"}


def test_a_host_that_is_named_allows_no_other(get, network, site):
    network.names |= {"wiki.example": ["127.0.0.1"], "other.example": ["127.0.0.1"]}
    site.serve("/a", "A")
    site.serve("/on", status=307, Location=f"http://other.example:{site.port}/a")
    site.serve("/file", status=301, Location="file:///a.txt")
    wiki = f"http://wiki.example:{site.port}"
    assert (
        get(f"{wiki}/a", "x.example, Wiki.Example") == get(f"{wiki}/a", f"wiki.example:{site.port}") == b"A"
    )
    for path, allowed in (("/on", "wiki.example"), ("/file", "wiki.example"), ("/a", "wiki.example:1")):
        with pytest.raises(LinkRefused):
            get(wiki + path, allowed)
    with pytest.raises(InvalidInput, match="LINK_PRIVATE_HOSTS"):
        get(wiki, "10.0.0.0/8")


def test_each_hop_is_looked_up_once_and_gets_no_cookie(get, network, site, public):
    site.serve("/old", status=301, Location="/caf\xc3\xa9?a=b", Set_Cookie="session=1")
    site.serve("/caf%C3%A9?a=b", gzip.compress(b"Open"), Content_Encoding="gzip")
    assert get(f"{public}/old", allowed="") == b"Open"
    assert network.looked_up == ["news.example"] * 2
    assert dict(site.requests[1][1]) == {"Host": "news.example"} | fetching.HEADERS


def drip(opening):
    def write(handler):
        handler.wfile.write(opening)
        for _ in range(100):
            handler.wfile.write(b"a")
            time.sleep(0.02)

    return write


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ({"status": 302, "Location": "/bad"}, "redirects more than 8"),
        ({"status": 404}, "404 Not Found"),
        ({"status": 401}, "needs a sign-in"),
        ({"Content_Length": 2**40, "type": "application/pdf"}, "limit of 100 MB"),
        ({"body": gzip.compress(bytes(11 * 2**20), 1), "Content_Encoding": "gzip"}, "limit of 10 MB"),
        ({"body": gzip.compress(b"Half of it")[:-12], "Content_Encoding": "gzip"}, "cut short"),
        ({"body": "Half", "Content_Length": 9}, "cut short"),
        ({"body": "?", "Content_Encoding": "br"}, "compressed"),
        ({"body": drip(b"HTTP/1.1 200 OK\r\nSlow: ")}, "longer than the limit"),
        ({"body": drip(b"HTTP/1.1 200 OK\r\n\r\n")}, "longer than the limit"),
    ],
)
def test_a_bad_answer_is_named(get, site, monkeypatch, reply, why):
    monkeypatch.setattr(fetching, "SECONDS", 0.15 if "longer" in why else 30)
    with pytest.raises(LinkFailed, match=why):
        get(site.serve("/bad", **reply))


def test_a_proxy_is_asked_for_the_address_that_was_checked(get, network, site):
    def tunnel(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        handler.handle_one_request()

    network.names |= {"news.example": [PUBLIC], "direct.example": [PUBLIC], "intranet.example": ["10.0.0.7"]}
    network.proxies["http"] = f"http://ada:secret@127.0.0.1:{site.port}"
    site.serve(f"{PUBLIC}:80", tunnel)
    site.serve("/a", "A")
    assert get("http://news.example/a", allowed="") == b"A"
    (target, to_proxy), (_, to_site) = site.requests
    assert target == f"{PUBLIC}:80"
    assert "Proxy-Authorization" in to_proxy and "Proxy-Authorization" not in to_site
    with pytest.raises(LinkRefused):
        get("http://intranet.example/")
    with pytest.raises(LinkFailed, match="was not found"):
        get("http://unknown.example/")
    with pytest.raises(LinkFailed, match="refused a tunnel"):
        get("http://news.example:81/")
    network.proxies["http"] = "socks5://proxy.example"
    with pytest.raises(LinkFailed, match="A proxy is set"):
        get("http://news.example/a")
    network.routes[PUBLIC, 80] = site.port
    assert get("http://direct.example/a") == b"A"


def test_a_certificate_must_be_trusted_and_for_the_name(get, network, tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day, pem = x509.Name.from_rfc4514_string("CN=Test"), timedelta(1), serialization.Encoding.PEM
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("news.example")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := tmp_path / "site.pem").write_bytes(certificate.public_bytes(pem) + secret)
    # Not `ssl.SSLContext`, which truststore may have replaced with a class for clients.
    tls = next(x for x in ssl.SSLContext.__mro__ if x.__module__ == "ssl")(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    with Site(tls) as secure:
        secure.serve("/", "A")
        network.names |= {"news.example": [PUBLIC], "other.example": [PUBLIC]}
        network.routes[PUBLIC, 443] = secure.port
        with pytest.raises(LinkFailed, match="certificate"):
            get("https://news.example/")
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        assert get("https://news.example/") == b"A"
        with pytest.raises(LinkFailed, match="certificate"):
            get("https://other.example/")
