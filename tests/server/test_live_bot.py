"""A new model takes over, and a bad one does not."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from seq2seq_cli.server.live_bot import LiveBot

OPEN = "When are you open?"


def test_retraining_drops_no_request(serve, question_bot):
    server = serve("--checkpoint", question_bot({OPEN: "At 9."}))
    heard, stop = [server.ask(OPEN)], Event()

    def keep_asking():
        while not stop.wait(0.005):
            heard.append(server.ask(OPEN))

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            question_bot({OPEN: "At 10."}, overwrite=True)
            server.wait_for("Now answering with the new model")
        finally:
            stop.set()
    asking.result()
    assert list(dict.fromkeys([*heard, server.ask(OPEN)])) == ["At 9.", "At 10."]


def test_a_damaged_or_missing_file_keeps_the_old_bot(faq_run, faq, question_bot, tmp_path):
    shutil.copy(faq_run / "best.safetensors", model := tmp_path / "shop.safetensors")
    new = (question_bot({OPEN: "At 10."}) / "best.safetensors").read_bytes()
    bot = LiveBot(model, {"decoding.fallback": "Pardon?"}, (said := []).append)

    def answer_after_looks(count, prompt=OPEN):
        for _ in range(count):
            bot.look()
        return bot.replies([[prompt]], 1)[0].text

    assert (bot.name, answer_after_looks(3), said) == ("shop", faq[OPEN], [])
    model.write_bytes(new[:100])
    assert (answer_after_looks(1), said) == (faq[OPEN], [])  # it may still be being copied
    assert answer_after_looks(3) == faq[OPEN]
    model.unlink()
    assert answer_after_looks(3) == faq[OPEN]
    assert ["earlier model goes on" in line for line in said] == [True, True]
    model.write_bytes(new)
    assert answer_after_looks(2) == "At 10."
    assert answer_after_looks(0, "zzz") == "Pardon?"
