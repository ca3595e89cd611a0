"""Checks the URLs of cameras and webhooks, and keeps their secrets out of sight. Nothing here opens a connection."""

import ipaddress
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from app.store.errors import InvalidError

CAMERA_SCHEMES, WEBHOOK_SCHEMES = ("rtsp", "rtsps", "http", "https"), ("http", "https")
HIDDEN = "***"
METADATA_V6 = ipaddress.ip_address("fd00:ec2::254")  # A cloud's metadata service, as 169.254.169.254 is.

# People paste passwords as they are, so the login runs to the last @, whatever it holds.
_LOGIN = re.compile(r"(?P<username>[^:/?#\[]*)(?::(?P<password>.*))?@(?P<rest>.*)")
_PORT_THEN_PATH = re.compile(r"\d{1,5}[/?]")
_SECRET_IN_PATH = re.compile(r"((?:pass|pwd|psw|token|secret|key|auth|sig)\w*[=:/]).*", re.IGNORECASE)
_HARMLESS = re.compile(
    r"(channel|subtype|stream|profile|resolution|fps|camera|videocodec|action)=[\w.]*", re.IGNORECASE
)
_HOST = re.compile(r"[\w.-]+|[0-9a-f:.]+")


@dataclass(frozen=True, slots=True)
class Address:
    url: str = field(repr=False)  # Without its login. Some cameras take a password in the path or query.
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def shown(self) -> str:
        origin, path, query = re.fullmatch(r"(\w+://[^/?]*)([^?]*)\??(.*)", self.url).groups()  # type: ignore[union-attr]
        if _SECRET_IN_PATH.search(path):
            return origin + _SECRET_IN_PATH.sub(rf"\1{HIDDEN}", path)
        harmless = all(_HARMLESS.fullmatch(each) for each in query.split("&"))
        return f"{origin}{path}" + f"?{query if harmless else HIDDEN}" * bool(query)

    @property
    def with_login(self) -> str:
        if not (self.username or self.password):
            return self.url
        login = f"{quote(self.username or '', safe='')}:{quote(self.password or '', safe='')}@"
        return self.url.replace("://", f"://{login}", 1)


def parse(text: str, schemes: Sequence[str]) -> Address:
    """No message quotes the text, which may hold a password."""
    scheme, separator, rest = text.strip().partition("://")
    if not separator or scheme.lower() not in schemes:
        raise InvalidError(f"url: it must start with {' or '.join(f'{each}://' for each in schemes)}.")
    username = password = None
    if login := _LOGIN.fullmatch(rest):
        if _PORT_THEN_PATH.match(login["password"] or ""):
            raise InvalidError(
                "url: it is unclear where the login ends. Write an @ in the path as %40, or a / in the password as %2F."
            )
        username, rest = unquote(login["username"]), login["rest"]
        password = None if login["password"] is None else _unquoted(login["password"])
    if re.search(r"[\x00-\x20\x7f\\]", rest) or HIDDEN in rest:
        raise InvalidError(f"url: it holds a space, a backslash, a control character or {HIDDEN}. Send the real URL.")
    address = Address(f"{scheme.lower()}://{rest.replace('#', '%23')}", username, password)
    try:
        parts = urlsplit(address.url)
        sound = parts.port != 0 and "@" not in parts.netloc and _HOST.fullmatch(address.host.partition("%")[0])
    except ValueError:
        sound = False
    if not sound:
        raise InvalidError("url: its host or port is not valid.")
    refuse_link_local(address.host)
    return address


def refuse_link_local(host: str) -> None:
    """Names pass. Whoever resolves one checks its addresses here too."""
    number = as_number(host)
    if number and (number.is_link_local or number == METADATA_V6):
        raise InvalidError("url: link-local addresses are refused, since cloud machines keep their credentials there.")


def is_public(host: str) -> bool:
    number = as_number(host)
    return number is None or number.is_global


def as_number(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(OSError):  # It reads every spelling that the resolver does, such as 0xa9fea9fe.
        return ipaddress.IPv4Address(socket.inet_aton(host.rstrip(".")))
    with suppress(ValueError):
        number = ipaddress.IPv6Address(host.partition("%")[0])
        return number.ipv4_mapped or number
    return None


def _unquoted(password: str) -> str:
    """A password that cannot be percent-encoded text was pasted as it is."""
    if re.search(r"%(?![0-9a-fA-F]{2})|[@#/?]", password):
        return password
    try:
        return unquote(password, errors="strict")
    except UnicodeDecodeError:
        return password
