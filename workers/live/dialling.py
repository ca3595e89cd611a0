"""From a stored connection to an address that may be dialled."""

import socket

from app.store import addresses, cameras
from app.store.errors import StoreError
from app.store.tables import Connection
from app.store.vault import Vault
from workers.video.stream import Endpoint, StreamError


def endpoint(source: Connection, vault: Vault) -> Endpoint:
    try:
        address = cameras.address(source, vault)
        numbers = resolve(address.host)
    except StoreError as error:
        raise StreamError(str(error).removeprefix("url: ")) from None
    except OSError:
        raise StreamError("The camera is unreachable: its host's name cannot be found.") from None
    # A camera on a private network, or known by number, has a self-signed certificate almost without exception.
    public = not addresses.as_number(address.host) and any(map(addresses.is_public, numbers))
    return Endpoint(address.with_login, source.transport, public if source.verify_tls is None else source.verify_tls)


def resolve(host: str) -> list[str]:
    """A name must not lead where a number would be refused."""
    try:
        numbers = [str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except UnicodeError:
        raise socket.gaierror from None
    for number in numbers:
        addresses.refuse_link_local(number)
    return numbers
