"""A file that the user names is replaced only if we wrote it."""

import os
import subprocess
import sys

import pytest

from seq2seq_cli import UserError
from seq2seq_cli.outputs import require_replaceable, write_output

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and pipes")


def test_our_own_file_is_replaced_until_someone_changes_it(tmp_path):
    (path := tmp_path / "out.txt").touch()
    for content in (b"one", b"two"):
        write_output(path, content)
    with pytest.raises(UserError, match="part of the corpus"):
        require_replaceable(path, inputs=[tmp_path])
    path.write_bytes(b"two, corrected")
    with pytest.raises(UserError, match="did not write"):
        write_output(path, b"three")
    assert path.read_bytes() == b"two, corrected"


@posix_only
def test_a_link_stays_a_link_and_a_pipe_a_pipe(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "real")
    write_output(link, b"through")
    assert link.is_symlink() and (tmp_path / "real").read_bytes() == b"through"
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_output(pipe, b"along")
        assert pipe.is_fifo() and reader.read() == b"along"


def test_the_files_are_written_even_if_nobody_reads_the_table(taught_run, tmp_path):
    command = [sys.executable, "-m", "seq2seq_cli", "evaluate", "--checkpoint", taught_run]
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}  # so that printing the table fails at once
    for _ in range(2):
        flags = ["--replies", "r.txt", "--report", "r.html"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen([*command, *flags], cwd=tmp_path, env=unbuffered, **pipes) as child:
            child.stdout.close()
            said = child.stderr.read()
        assert (tmp_path / "r.txt").exists() and (tmp_path / "r.html").exists()
        assert b"Wrote r.txt, r.html" in said and b"Traceback" not in said
    assert (tmp_path / "r.txt").read_text(encoding="utf-8").startswith("hello\n")
