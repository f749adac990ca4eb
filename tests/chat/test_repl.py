"""The chat as a person meets it, through a real pseudo-terminal."""

import json
import os
import re
import shutil
import signal
import sys

import pytest

if sys.platform == "win32":
    pytest.skip("pexpect needs a POSIX terminal", allow_module_level=True)

import pexpect

# The editor turns bracketed paste on while it reads a line, and off when it has one.
READING, READ = "\x1b[?2004h", "\x1b[?2004l"
CTRL_C, CTRL_D, UP, LEFT = "\x03", "\x04", "\x1b[A", "\x1b[D"
CHAT = ("-m", "seq2seq_cli", "chat", "--checkpoint")

# A REPL without a model: it loads once a file appears, and answers `slow` only when interrupted.
STAND_IN = """
import os, time
from seq2seq_cli.chat.repl import run_repl

def respond(line):
    print("got", line, flush=True)
    while line == "slow":
        time.sleep(0.01)

def load():
    while not os.path.exists("loaded"):
        time.sleep(0.01)
    return respond

run_repl(load, lambda line: {})
"""


class Terminal:
    def __init__(self, folder, *arguments):
        self.folder = folder
        environment = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "NO_COLOR": "1"}
        self.child = pexpect.spawn(
            sys.executable,
            list(arguments),
            cwd=folder,
            env=os.environ | environment,
            encoding="utf-8",
            timeout=120,
            # A shell's background job ignores Ctrl-C, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.child.delaybeforesend = None
        self.banner = self.until(READING)

    def until(self, text):
        self.child.expect_exact(text)
        return self.child.before

    def press(self, keys):
        """What is printed between the end of this line and the next prompt."""
        self.child.send(keys)
        self.until(READ)
        printed = self.until(READING)
        return re.sub(r"\x1b\[\?\d+[hl]|\x1b\[0m|\r", "", printed).strip("\n")

    def say(self, line):
        return self.press(line + "\r")

    def exit_status(self):
        assert "Traceback" not in self.until(pexpect.EOF)
        self.child.close()
        return self.child.exitstatus


@pytest.fixture(scope="module")
def shared_chat(taught_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chat")
    shutil.copytree(taught_run, folder / "my bot")
    terminal = Terminal(folder, *CHAT, "my bot")
    yield terminal
    terminal.child.close(force=True)


@pytest.fixture
def chat(shared_chat):
    shared_chat.say("/reset")
    return shared_chat


def test_the_banner_is_one_line_naming_the_model_and_help(chat):
    line, _ = chat.banner.split("\n")
    assert "my bot" in line and "/help" in line


def test_replies_come_in_any_script(chat, taught):
    assert {prompt: chat.say(prompt) for prompt in taught} == taught


def test_lines_can_be_edited_and_recalled(chat):
    assert chat.say(f"be{LEFT}y") == "See you, Friend."
    chat.child.send(UP)
    chat.until("bye")
    assert chat.say("") == "See you, Friend."


def test_ctrl_c_clears_the_line(chat):
    assert chat.press(f"/qu{CTRL_C}") == ""
    assert chat.say("hi") == "hello"


def test_commands_and_settings_are_completed_without_colour(chat):
    chat.child.send("/se")
    menu = chat.until("decoding settings")
    chat.child.send("t beam")
    menu += chat.until("width of beam search")
    assert chat.say("\t") == "beam_size  5"
    styles = {code for codes in re.findall(r"\x1b\[([\d;]*)m", menu) for code in codes.split(";")}
    assert styles <= {"0", "1", "4", "7"}  # plain, bold, underlined, reversed


def test_help_lists_every_command(chat):
    listed = re.findall(r"^/(\w+)", chat.say("/help"), re.MULTILINE)
    assert (
        " ".join(listed)
        == "help reset retry undo best set tokens attention save teach replace quit"
    )


def test_retry_never_repeats_a_reply(chat):
    assert len({chat.say("hi"), chat.say("/retry"), chat.say("/retry")}) == 3


def test_undo_returns_to_the_exchange_before_and_reset_forgets_all(chat):
    chat.say("hi")
    chat.say("bye")
    assert "bye" in chat.say("/undo")
    assert chat.say("/tokens").replace("│", "").endswith(" hi⟨end⟩")
    chat.say("/reset")
    assert "empty" in chat.say("/undo")


def test_best_shows_candidates_in_order_of_score(chat):
    chat.say("hi")
    rows = [row.split(maxsplit=2) for row in chat.say("/best 3").splitlines()[1:]]
    scores = [float(score) for score, _, _ in rows]
    assert len(rows) == 3 and rows[0][2] == "hello" and scores == sorted(scores, reverse=True)


def test_set_takes_effect_at_once(chat):
    assert chat.say("/set max_tokens 2") == "max_tokens  2"
    shortened = chat.say("what ends a sentence")
    chat.say("/set decoding.max_tokens=auto")
    assert len(shortened) < len(chat.say("what ends a sentence"))


def test_attention_is_drawn_in_the_terminal_or_in_a_file(chat):
    chat.say("price?")
    assert re.search("^⟨end⟩ +[·░▒▓█ ]+$", chat.say("/attention"), re.MULTILINE)
    assert chat.say("/attention map.png") == "Wrote map.png."
    assert (chat.folder / "map.png").read_bytes().startswith(b"\x89PNG")


def test_a_taught_reply_is_recorded_and_takes_the_bots_place(chat):
    chat.say("hi")
    assert "--from 'my bot' --data 'my bot/corrections.jsonl'" in chat.say("/teach Good day")
    recorded = json.loads((chat.folder / "my bot/corrections.jsonl").read_text())
    assert [message["content"] for message in recorded["messages"]] == ["hi", "Good day"]
    chat.say("/save taught.txt")
    assert (chat.folder / "taught.txt").read_text() == "You: hi\nBot: Good day\n"


def test_a_doubled_slash_is_said_to_the_bot(chat):
    chat.say("//quit")
    chat.say("/save slash.txt")
    assert (chat.folder / "slash.txt").read_text("utf-8").startswith("You: /quit\n")


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("/halp", "Did you mean /help?"),
        ("/reset now", "takes nothing"),
        ("/teach", "/teach REPLY"),
        ("/best 0", "from 1 to 100"),
        ("/best many", "from 1 to 100"),
        ("/set beam 3", "Did you mean beam_size?"),
        ("/set model.layers 2", "not a decoding setting"),
        ("/set temperature hot", "valid number"),
        ("/save chat.docx", ".jsonl"),
        ("/save nowhere/chat.txt", "folder"),
        ("/attention map.gif", ".png"),
    ],
)
def test_a_mistake_gets_a_one_line_fix_and_the_chat_goes_on(chat, line, fix):
    chat.say("hi")
    [message] = chat.say(line).splitlines()
    assert fix in message


def test_a_pasted_escape_sequence_is_shown_as_text(chat):
    chat.say("\x1b[200~\x1b[31mred\x1b[201~")
    assert r"\x1b[31mred" in chat.say("/undo")


def test_quit_leaves(taught_run, tmp_path):
    terminal = Terminal(tmp_path, *CHAT, str(taught_run))
    terminal.child.send("/quit\r")
    assert terminal.exit_status() == 0


def test_a_damaged_checkpoint_ends_the_chat_with_no_key_pressed(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"not a model")
    terminal = Terminal(tmp_path, *CHAT, "model.safetensors")
    terminal.until("damaged")
    assert terminal.exit_status() == 2


def test_typing_precedes_loading_ctrl_c_abandons_a_reply_and_ctrl_d_leaves(tmp_path):
    terminal = Terminal(tmp_path, "-c", STAND_IN)
    terminal.child.send("slow\r")
    terminal.until(READ)
    (tmp_path / "loaded").touch()
    terminal.until("got slow")
    terminal.child.send(CTRL_C)
    terminal.until(READING)
    assert terminal.say("next") == "got next"
    terminal.child.send(CTRL_D)
    assert terminal.exit_status() == 0
