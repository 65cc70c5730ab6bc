"""Makes a request of `chiphours serve`, through the proxy that the `chiphours` command would use."""

import base64
import functools
import gzip
import http.client
import ipaddress
import os
import ssl
from contextlib import closing, suppress
from urllib.parse import SplitResult, unquote, urlsplit

_PORTS = {"http": 80, "https": 443}


class ServerError(OSError):
    """The server could not be reached (`status` is 0), or refused."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"status {status}: {detail}" if status else detail)
        self.status = status
        self.detail = detail

    def __reduce__(self) -> tuple[type, tuple[int, str]]:
        return ServerError, (self.status, self.detail)


def request(server: str, route: str, token: str, body: bytes | None = None, timeout: float = 20.0) -> bytes:
    """Follows no redirect: that would turn a POST into a GET, whose success is no acknowledgement."""
    headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
    if body is not None:
        headers |= {"Content-Type": "application/jsonl", "Content-Encoding": "gzip"}
        body = gzip.compress(body, compresslevel=1)
    proxy = None
    try:
        url = urlsplit(server.strip())
        target = url.path.rstrip("/") + route
        proxy = _proxy_for(url)
        if proxy and url.scheme == "http":
            target = f"http://{_address(url)}{target}"
            headers |= _credentials(proxy)
        with closing(_connection(url, proxy, timeout)) as connection:
            connection.request("GET" if body is None else "POST", target, body, headers)
            response = connection.getresponse()
            answer: bytes = response.read()
    except ServerError:
        raise
    except (OSError, http.client.BadStatusLine, http.client.IncompleteRead, http.client.LineTooLong) as error:
        raise ServerError(0, f"{error} (through the proxy {proxy.hostname})" if proxy else str(error)) from error
    except (KeyError, ValueError, http.client.HTTPException):  # their own text could quote the token
        raise ServerError(0, "the server must be a URL such as http://127.0.0.1:9480, and a token one line") from None
    if response.status // 100 != 2:
        raise ServerError(response.status, answer[:1000].decode(errors="replace").strip())
    return answer


def _address(url: SplitResult) -> str:
    return url.netloc.rpartition("@")[2]


def _connection(url: SplitResult, proxy: SplitResult | None, timeout: float) -> http.client.HTTPConnection:
    first_hop = _address(proxy or url) + (":80" if proxy and proxy.port is None else "")
    if url.scheme == "http":
        return http.client.HTTPConnection(first_hop, timeout=timeout)
    connection = http.client.HTTPSConnection(first_hop, timeout=timeout, context=_tls(os.environ.get("SSL_CERT_FILE")))
    if proxy:
        connection.set_tunnel(url.hostname or "", url.port or _PORTS["https"], _credentials(proxy))
    return connection


@functools.cache
def _tls(_certificates: str | None) -> ssl.SSLContext:
    """Loading the authorities costs more than a request does."""
    return ssl.create_default_context()


def _credentials(proxy: SplitResult) -> dict[str, str]:
    if proxy.username is None:
        return {}
    pair = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return {"Proxy-Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}


def _variable(name: str) -> str:
    return (os.environ.get(name) or os.environ.get(name.lower()) or "").strip()


def _proxy_for(url: SplitResult) -> SplitResult | None:
    port = _PORTS[url.scheme] if url.port is None or url.scheme not in _PORTS else url.port
    if not url.hostname:
        raise ValueError("no host")
    name = f"{url.scheme.upper()}_PROXY"
    given = _variable(name)
    exemptions = ["localhost", "127.0.0.0/8", "::1", *_variable("NO_PROXY").lower().split(",")]
    if not given or any(_exempts(rule.strip(), url.hostname, port) for rule in exemptions):
        return None
    with suppress(ValueError):
        proxy = urlsplit(given if "://" in given else f"http://{given}")
        if proxy.scheme == "http" and proxy.hostname and proxy.port != 0:
            return proxy
    raise ServerError(0, f"{name} must be a URL such as http://proxy:3128, or NO_PROXY must name the server")


def _exempts(rule: str, host: str, port: int) -> bool:
    """A rule is `*`, a network, or an address or a domain with or without a port. urllib knows no networks."""
    if rule == "*":
        return True
    for spelling in (rule, rule.removesuffix(f":{port}").strip("[]")):
        with suppress(ValueError):
            return ipaddress.ip_address(host) in ipaddress.ip_network(spelling, strict=False)
    domain = rule.removesuffix(f":{port}").removeprefix("*")
    if domain.startswith("."):
        return host.endswith(domain)
    return bool(domain) and (host == domain or host.endswith(f".{domain}"))
