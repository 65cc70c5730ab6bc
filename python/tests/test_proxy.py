"""The server behind a proxy. Everything is on loopback, and the name chiphours.test is never looked up."""

import base64
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

import chiphours
from chiphours import _http
from support import fetch

CREDENTIALS = "Proxy-Authorization: Basic " + base64.b64encode(b"me:p@ss").decode()


def relay(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


class Proxy(socketserver.BaseRequestHandler):
    """Notes each request's head, and takes all of them to one server. A tunnel's TLS ends here."""

    def handle(self):
        client, data = self.request, self.request.recv(65536)
        self.server.heads.append(data.partition(b"\r\n\r\n")[0].decode())
        if data.startswith(b"CONNECT"):
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            with suppress(OSError):
                client = self.server.tls.wrap_socket(client, server_side=True)
            data = client.recv(65536) if isinstance(client, ssl.SSLSocket) else b""
        with client, socket.create_connection(self.server.onward) as onward:
            onward.sendall(data.replace(b"chiphours.test", b"localhost"))
            threading.Thread(target=relay, args=(onward, client), daemon=True).start()
            relay(client, onward)


@pytest.fixture
def proxy(server, monkeypatch):
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host == "127.0.0.1", "it went round the proxy"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as running:
        running.daemon_threads = True
        running.heads = []
        running.onward = ("127.0.0.1", urlsplit(server.url).port)
        running.url = f"http://me:p%40ss@127.0.0.1:{running.server_address[1]}"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def test_http_goes_through_http_proxy(monkeypatch, server, proxy):
    monkeypatch.setenv("http_proxy", proxy.url)
    chiphours.Job("a", server="http://chiphours.test:9480").close()
    assert proxy.heads[0].startswith("POST http://chiphours.test:9480/api/v1/events ") and CREDENTIALS in proxy.heads[0]
    assert '"state":"completed"' in fetch(f"{server.url}/api/v1/jobs/a")


@pytest.mark.skipif(not shutil.which("openssl"), reason="it needs openssl for a certificate")
def test_https_is_tunnelled_through_https_proxy_and_still_verified(monkeypatch, tmp_path, server, proxy):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out certificate"
    names = "-subj /CN=chiphours.test -addext subjectAltName=DNS:chiphours.test"
    subprocess.run([*make.split(), *names.split()], check=True, capture_output=True)
    proxy.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    proxy.tls.load_cert_chain("certificate", "key")
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("CHIPHOURS_WRITE_TOKEN", "hunter2")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))

    chiphours.Job("a", server="https://chiphours.test").close()
    assert proxy.heads[0].startswith("CONNECT chiphours.test:443 ") and CREDENTIALS in proxy.heads[0]
    assert "hunter2" not in str(proxy.heads)
    assert '"state":"completed"' in fetch(f"{server.url}/api/v1/jobs/a")
    with pytest.raises(_http.ServerError, match=r"certificate.*through the proxy 127\.0\.0\.1"):
        _http.request("https://other.test", "/", "")


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("", "a.test", False),
        ("", "localhost:9480", True),
        ("", "127.0.0.2", True),
        ("", "[::1]", True),
        ("*", "a.test", True),
        ("b.test, A.test", "x.a.test", True),
        ("a.test", "xa.test", False),
        (".svc.test", "chiphours.ns.svc.test", True),
        ("*.test", "a.test", True),
        (".a.test", "a.test", False),
        ("a.test:443", "a.test", True),
        ("a.test:443", "a.test:9480", False),
        ("192.0.2.0/24", "192.0.2.7:9480", True),
        ("192.0.2.0/24", "198.51.100.7", False),
        ("[2001:db8::1]:443", "[2001:db8::1]", True),
    ],
)
def test_no_proxy_means_what_it_does_to_the_command(monkeypatch, no_proxy, host, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (_http._proxy_for(urlsplit(f"https://{host}")) is None) == is_direct


@pytest.mark.parametrize("given", ["socks5://me:hunter2@127.0.0.1:1", "http://me:hunter2@127.0.0.1:x"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch, given):
    monkeypatch.setenv("HTTPS_PROXY", given)
    with pytest.raises(_http.ServerError, match="HTTPS_PROXY must be") as raised:
        _http._proxy_for(urlsplit("https://chiphours.test"))
    assert "hunter2" not in str(raised.value)
