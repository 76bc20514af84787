import datetime
import ipaddress
import logging
import ssl
import time
from email.utils import formatdate
from pathlib import Path

import httpx
import pytest

from shardwright.errors import SourceError, TransientError
from shardwright.progress import silent
from shardwright.sources.checksums import verify
from shardwright.sources.download import download_all
from shardwright.sources.source import Download
from shardwright.sources.urls import identity, public_url
from support.file_server import Fault, FileServer


def fetch(download, source_dirs):
    return Path(download_all([download], source_dirs, silent)[download]).read_bytes()


@pytest.mark.slow
def test_retry_after_is_waited_for(file_server, source_dirs):
    url = file_server.add("a", b"data", Fault(status=429, headers={"Retry-After": 1}))
    started = time.monotonic()
    assert fetch(Download(url), source_dirs) == b"data"
    assert time.monotonic() - started >= 1


@pytest.mark.parametrize("wait", ["86400", formatdate(2**32, usegmt=True)])
def test_a_very_long_wait_is_left_to_the_caller(file_server, source_dirs, wait):
    url = file_server.add("a", b"data", Fault(status=503, headers={"Retry-After": wait}))
    with pytest.raises(TransientError):
        fetch(Download(url), source_dirs)
    assert len(file_server.requests) == 1


@pytest.mark.slow
def test_a_stalled_connection_times_out_and_resumes(file_server, source_dirs, monkeypatch):
    monkeypatch.setattr("shardwright.sources.transfer.http.TIMEOUT", httpx.Timeout(3))
    assert (
        fetch(Download(file_server.add("a", b"data", Fault(cut_at=3, stall=True))), source_dirs)
        == b"data"
    )
    assert file_server.requests[-1].headers["range"] == "bytes=3-"


def test_a_redirect_loop_ends(file_server, source_dirs):
    url = file_server.add("a", b"", *[Fault(status=302, headers={"Location": "/a"})] * 30)
    with pytest.raises(SourceError, match="redirects more than"):
        fetch(Download(url), source_dirs)


@pytest.mark.parametrize("header", ["x-api-key", "cookie", "authorization"])
def test_headers_stay_with_their_own_server(file_server, source_dirs, header):
    with FileServer() as other:
        file_server.add("b", b"", Fault(status=307, headers={"Location": f"{other.url}/gone"}))
        url = file_server.add("a", b"", Fault(status=302, headers={"Location": "b"}))
        download = Download(url, headers={header.title(): "k"}, mirrors=[other.add("a", b"data")])
        assert fetch(download, source_dirs) == b"data"
    assert [request.headers.get(header) for request in file_server.requests] == ["k", "k"]
    assert [request.headers.get(header) for request in other.requests] == [None, None]


def test_a_cookie_does_not_follow_a_redirect_to_another_host(file_server, source_dirs):
    elsewhere = file_server.add("b", b"data").replace("127.0.0.1", "localhost")
    moved = {"Location": elsewhere, "Set-Cookie": "session=1"}
    url = file_server.add("a", b"", Fault(status=302, headers=moved))
    assert fetch(Download(url, headers={"Cookie": "login=2"}), source_dirs) == b"data"
    assert [request.headers.get("cookie") for request in file_server.requests] == ["login=2", None]


def test_credentials_are_sent_and_never_shown(file_server, source_dirs, caplog):
    caplog.set_level(logging.INFO)
    url = file_server.add("a", b"data", Fault(cut_at=2), Fault(status=403))
    secret = url.replace("://", "://me:SECRET@") + "?X-Amz-Signature=SECRET"
    download = Download(secret, headers={"X-Api-Key": "SECRET"})
    with pytest.raises(SourceError) as error:
        fetch(download, source_dirs)
    stored = [path.read_text() for path in Path(source_dirs.download_dir).rglob("*.json")]
    record = verify(
        download, download_all([download], source_dirs, silent)[download], source_dirs, silent
    )
    assert record.url == url
    assert stored
    assert "HTTP Request" in caplog.text
    assert "SECRET" not in f"{error.value} {caplog.text} {stored} {download}"
    assert file_server.requests[-1].target.endswith("SECRET")
    assert file_server.requests[-1].headers["authorization"].startswith("Basic ")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://u:p@w@host.test/a#t=1", "https://host.test/a"),
        ("https://u:p/w@host.test/a", "https://host.test/a"),
        ("https://host.test:8/a@1?part=2", "https://host.test:8/a@1?part=2"),
        ("https://host.test/uc?id=7&access_token=x&u=me", "https://host.test/uc?id=7"),
        ("https://host.test/a?t=0123456789abcdef0", "https://host.test/a"),
        ("gs://bucket/odd?name#1", "gs://bucket/odd?name#1"),
        ("/plain/path?x", "/plain/path?x"),
    ],
)
def test_public_url(url, shown):
    assert public_url(url) == shown


def test_a_url_signed_again_is_the_same_file():
    signed = "https://host.test/a?part={}&Expires={}&Signature={}".format
    assert identity(signed(1, 5, "x")) == identity(signed(1, 6, "y")) != identity(signed(2, 5, "x"))


def test_the_proxy_variables(file_server, source_dirs, monkeypatch):
    with FileServer() as proxy:
        proxy.add("a", b"by proxy")
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert fetch(Download(file_server.add("a", b"direct")), source_dirs) == b"by proxy"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert fetch(Download(file_server.add("b", b"direct")), source_dirs) == b"direct"


@pytest.fixture
def certificate(tmp_path):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(loopback, False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "ca.pem").write_bytes(signed.public_bytes(pem) + private)
    return str(tmp_path / "ca.pem")


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_private_ca(file_server, source_dirs, monkeypatch, certificate, variable):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with FileServer(tls) as server:
        download = Download(server.add("a", b"data"))
        with pytest.raises(SourceError, match="SSL_CERT_FILE"):
            fetch(download, source_dirs)
        monkeypatch.setenv(variable, certificate)
        assert fetch(download, source_dirs) == b"data"
