import re
import socket
from uuid import uuid4

import pytest
from sqlalchemy import text

from tests.support.service import command


@pytest.fixture(scope="module")
def keys(service):
    return {role: service.http.post("/v1/admin/keys", json={"role": role}).json() for role in ("viewer", "operator")}


def as_key(secret):
    return {"Authorization": f"Bearer {secret}"}


def routes(service):
    for path, methods in service.http.get("/openapi.json").json()["paths"].items():
        yield from ((method, re.sub("{.*?}", str(uuid4()), path)) for method in methods if path.startswith("/v1"))


def test_no_route_opens_without_a_key(service):
    for method, path in routes(service):
        for header in ("", "Bearer wrong", f"Basic {service.key}"):
            reply = service.http.request(method, path, headers={"Authorization": header})
            assert (reply.status_code, reply.headers["content-type"]) == (401, "application/problem+json"), path


def test_viewers_only_read_and_only_admins_administer(service, keys):
    for method, path in routes(service):
        administers, reads = (
            "/admin/" in path or path.endswith("/test") or ("/missions" in path and method != "get"),
            method == "get" or path == "/v1/signed-urls",
        )
        for role, refused in (("viewer", administers or not reads), ("operator", administers)):
            with service.http.stream(method, path, headers=as_key(keys[role]["key"])) as reply:
                assert (reply.status_code == 403) == refused, (role, method, path)


@pytest.mark.parametrize(
    ("route", "who", "status"),
    [
        ("/v1/videos", "nobody", 401),
        ("/v1/admin/keys", "nobody", 401),
        ("/v1/videos", "viewer", 403),
        ("/v1/videos", "operator", 413),
    ],
)
def test_refusal_comes_before_the_body_is_read(service, keys, route, who, status):
    secret = keys.get(who, {"key": "wrong"})["key"]
    head = f"POST {route} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {secret}\r\nContent-Length: {10**12}\r\n"
    with socket.create_connection(("127.0.0.1", service.port), timeout=10) as connection:
        connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode())
        assert connection.recv(99).startswith(f"HTTP/1.1 {status}".encode())


def test_keys_are_stored_hashed_and_never_listed(service, keys):
    with service.sessions()() as db:
        stored = str(db.execute(text("SELECT * FROM keys")).all()) + str(service.get("/admin/keys"))
    assert keys["viewer"]["id"] in stored
    assert all(secret not in stored for secret in (service.key, keys["viewer"]["key"]))


def test_revoked_key_stops_at_once(service):
    key = service.http.post("/v1/admin/keys", json={"role": "viewer"}).json()
    assert service.http.get("/v1/videos", headers=as_key(key["key"])).status_code == 200
    assert service.http.delete(f"/v1/admin/keys/{key['id']}").status_code == 204
    assert service.http.get("/v1/videos", headers=as_key(key["key"])).status_code == 401


def test_command_makes_a_new_admin_key(service):
    secret = command("keys", "create", "--data-dir", service.data_dir).stdout.strip()
    assert service.http.get("/v1/admin/keys", headers=as_key(secret)).status_code == 200


def test_huge_json_body_is_refused(service):
    assert service.http.post("/v1/admin/keys", json={"role": "viewer", "name": "x" * 2_000_000}).status_code == 413
