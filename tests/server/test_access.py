"""Who gets in. The foreign names here are only headers; every request goes to our own server."""

import re
from unittest.mock import Mock

import openai
import pytest

from seq2seq_cli import UserError
from seq2seq_cli.server.access import Access

KEY, SITE = "s3cret", "https://shop.example"
BEARER = f"Bearer {KEY}"
PAGE = ("/", "/chat.js", "/chat.css", "/icon.svg")


@pytest.fixture(scope="module")
def locked(serving, faq_run):
    allowed = ("--allow-origin", "https://Shop.example:443/", "--allow-host", "*.bots.example")
    with serving("--checkpoint", faq_run, *allowed, SEQ2SEQ_API_KEY=KEY) as server:
        yield server


def test_the_api_needs_the_key(locked):
    with locked.client(KEY) as client:
        assert client.models.list().data
    with locked.client("wrong") as client, pytest.raises(openai.AuthenticationError) as raised:
        client.models.list()
    assert raised.value.code == "invalid_api_key"
    for wrong in ("", "Bearer", KEY, f"Basic {KEY}", f"{BEARER}x", "Bearer é"):
        assert locked.post("hi", Authorization=wrong).status == 401
    assert locked.post("hi", Authorization=f"bearer {KEY}").status == 200


def test_the_page_and_health_need_no_key_and_tell_nothing(locked):
    for path in (*PAGE, "/health"):
        response = locked.send(path)
        assert response.status == 200 and not re.search(f"{KEY}|faq", response.text)


def test_the_page_takes_nothing_from_outside_and_writes_no_markup(server):
    assert set(re.findall('(?:src|href)="(.*?)"', server.send("/").text)) == {
        path[1:] for path in PAGE[1:]
    }
    assert not re.search("HTML|Storage|cookie", server.send("/chat.js").text)
    policy = server.send("/").getheader("content-security-policy")
    assert policy.startswith("default-src 'none';") and policy.endswith("frame-ancestors 'self'")


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "[::1]:8000", "127.0.0.1"])
def test_loopback_names_are_answered(server, host):
    assert server.post("hi", Host=host, Origin=f"http://{host}").status == 200


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "", "[", "*"])
def test_foreign_names_are_refused(server, host):
    for response in (server.send("/", Host=host), server.post("hi", Host=host)):
        assert response.status == 403 and "--allow-host" in response.text


def test_the_address_that_was_called_needs_no_leave():
    """As when a phone calls a server that listens on all addresses."""

    def refusal(host):
        request = Mock(headers={"host": host}, scope={"server": ("192.0.2.7", 80), "path": "/"})
        return Access(None, "0.0.0.0", [], [])._refusal(request)

    assert not refusal("192.0.2.7:8000") and refusal("192.0.2.8:8000")


@pytest.mark.parametrize("origin", [SITE, "null", "http://127.0.0.1:1"])
def test_foreign_sites_are_refused(server, origin):
    response = server.post("hi", Origin=origin, Content_Type="text/plain")
    assert response.status == 403 and "--allow-origin" in response.text
    assert response.getheader("access-control-allow-origin") is None


def test_an_allowed_name_is_answered(locked):
    assert locked.send("/", Host="faq.bots.example").status == 200
    assert locked.send("/", Host="notbots.example").status == 403


def test_an_allowed_site_may_call_and_embed(locked):
    preflight = locked.send(
        method="OPTIONS",
        Origin=SITE,
        Access_Control_Request_Method="POST",
        Access_Control_Request_Headers="authorization, x-stainless-lang",
    )
    answered = locked.post("hi", Origin=SITE, Authorization=BEARER)
    responses = [preflight, answered, locked.post("hi", Origin=SITE)]
    assert [one.status for one in responses] == [200, 200, 401]
    assert {one.getheader("access-control-allow-origin") for one in responses} == {SITE}
    assert locked.post("hi", Origin=f"{SITE}.example", Authorization=BEARER).status == 403
    assert locked.send("/").getheader("content-security-policy").endswith(f"'self' {SITE}")


@pytest.mark.parametrize(
    ("key", "hosts", "origins"),
    [
        ("", [], []),  # as from an unset shell variable
        ("two words", [], []),
        (None, [SITE], []),
        (None, [], ["shop.example"]),
        (None, [], [f"{SITE}/help"]),
        (None, [], [f"{SITE}; script-src *"]),
    ],
)
def test_an_option_that_could_not_work_is_refused(key, hosts, origins):
    with pytest.raises(UserError):
        Access(key, "127.0.0.1", hosts, origins)
