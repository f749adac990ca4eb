"""Starting and stopping."""

import signal
import socket
import sys
from http.client import HTTPConnection

import pytest
from typer.testing import CliRunner

from seq2seq_cli import UserError
from seq2seq_cli.cli.main import app
from seq2seq_cli.server import listener


def refusal(*arguments):
    error = CliRunner().invoke(app, ["serve", *map(str, arguments)]).exception
    assert isinstance(error, UserError)
    return str(error)


def test_another_address_needs_a_key_or_public(monkeypatch):
    def never_bind(address, family):
        raise UserError(f"It would listen on {address}.")

    monkeypatch.delenv("SEQ2SEQ_API_KEY", raising=False)
    monkeypatch.setattr(listener.socket, "create_server", never_bind)
    assert "('127.0.0.1', 8000)" in refusal()
    assert "--api-key KEY, or --public" in refusal("--host", "0.0.0.0")
    assert "('0.0.0.0', 8000)" in refusal("--host", "0.0.0.0", "--public")
    assert "('0.0.0.0', 8000)" in refusal("--host", "0.0.0.0", "--api-key", "key")
    assert "not both" in refusal("--public", "--api-key", "key")


def test_a_port_in_use_is_explained(seq2seq):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in seq2seq("serve", "--port", port, status=2).stderr


def test_a_damaged_model_stops_it_from_starting(tmp_path):
    (model := tmp_path / "bot.safetensors").write_bytes(b"junk")
    assert "not a checkpoint" in refusal("--port", 0, "--checkpoint", model)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_ends_what_is_under_way_and_leaves_no_trace(serve, faq_run, tmp_path):
    server = serve("--checkpoint", faq_run)
    body = b'{"messages": [{"role": "user", "content": "my secret"}]}'
    finishing, leaving = (HTTPConnection("127.0.0.1", server.port) for _ in range(2))
    for connection in (finishing, leaving):
        connection.request("POST", "/v1/chat/completions", body[:9], {"Content-Length": len(body)})
    leaving.close()
    assert server.send("/?q=my+secret").status == 200
    server.process.send_signal(signal.SIGINT)
    finishing.send(body[9:])
    assert finishing.getresponse().status == 200
    finishing.close()
    assert server.process.communicate(timeout=60) == ("", "")
    assert server.process.returncode == 0 and not any(tmp_path.iterdir())
