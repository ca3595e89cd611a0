"""The validator alone. No connection is made."""

from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.store.addresses import CAMERA_SCHEMES, parse
from app.store.errors import InvalidError


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        *(
            (url, "must start with")
            for url in ("", "file:///etc/passwd", "concat:a|b", "udp://10.0.0.1:5", "10.0.0.1/a")
        ),
        *(
            (f"http://{host}/", "link-local")
            for host in (
                *("169.254.169.254", "169.254.0.1:80", "169.254.169.254.", "2852039166", "0xa9fea9fe", "0251.0376.1.1"),
                *("[fe80::1]", "[FE80::1%25eth0]", "[::ffff:169.254.169.254]", "[fd00:ec2::254]", "a:b@c@169.254.1.1"),
            )
        ),
        *(
            (url, "host or port")
            for url in ("rtsp://", "rtsp://cam:99999/", "rtsp://cam:x/", "rtsp://[::1/", "rtsp://a,b/")
        ),
        *((url, "holds a space") for url in ("rtsp://cam/a b", "http://cam/a\r\nHost: b", "http://cam/?***")),
        ("rtsp://cam:554/live@2", "where the login ends"),
    ],
)
def test_url_is_refused_with_its_cause(url, cause):
    with pytest.raises(InvalidError, match=cause):
        parse(url, CAMERA_SCHEMES)


@pytest.mark.parametrize(
    ("url", "shown", "login"),
    [
        (" RTSP://10.0.0.5:554/Streaming/101\n", "rtsp://10.0.0.5:554/Streaming/101", (None, None)),
        ("rtsps://admin:p%40ss@[2001:db8::1]:322/a", "rtsps://[2001:db8::1]:322/a", ("admin", "p@ss")),
        ("rtsp://admin:p@s#s%!^/1@cam.local/a", "rtsp://cam.local/a", ("admin", "p@s#s%!^/1")),
        ("rtsp://admin:100%@cam", "rtsp://cam", ("admin", "100%")),
        ("rtsp://me@example.com:pw@cam/", "rtsp://cam/", ("me@example.com", "pw")),
        ("rtsp://admin@cam/live@2", "rtsp://cam/live@2", ("admin", None)),
        ("rtsp://cam/monitor?channel=1&subtype=0", "rtsp://cam/monitor?channel=1&subtype=0", (None, None)),
        ("http://cam/video.cgi?u=admin&p=secret", "http://cam/video.cgi?***", (None, None)),
        ("http://cam/video.cgi?u=admin&p=se@cret", "http://cam/video.cgi?***", (None, None)),
        ("rtsp://cam/user=admin_password=secret_channel=1", "rtsp://cam/user=admin_password=***", (None, None)),
    ],
)
def test_login_is_split_off_and_secrets_are_not_shown(url, shown, login):
    address = parse(url, CAMERA_SCHEMES)
    assert (address.shown, (address.username, address.password)) == (shown, login)


@given(st.text(min_size=1))
def test_any_password_is_encoded_once(password):
    url = f"rtsp://admin:{quote(password, safe='')}@cam/a"
    assert (parse(url, CAMERA_SCHEMES).password, parse(url, CAMERA_SCHEMES).with_login) == (password, url)
