import re

from seq2seq_cli.settings.files import read_settings


def test_the_config_loads_as_written_and_with_every_suggestion_taken(seq2seq, tmp_path):
    assert "smalltalk" in seq2seq("init").stderr
    path = tmp_path / "seq2seq.yaml"
    assert read_settings(path)["data.train"] == (tmp_path / "pairs.tsv",)
    path.write_text(re.sub(r"(?m)^( *)# (\w+: )", r"\1\2", path.read_text()))
    assert read_settings(path)["model.hidden_size"] == 256


def test_earlier_turns_are_suggested_only_for_dialogues(seq2seq, tmp_path):
    seq2seq("init")
    lines = (tmp_path / "seq2seq.yaml").read_text().splitlines()
    assert all("dialogues" in line for line in lines if "context_turns" in line)


def test_an_existing_file_is_never_replaced(seq2seq, tmp_path):
    (tmp_path / "bot.yaml").write_text("seed: 7")
    assert "already exists" in seq2seq("init", "bot.yaml", status=2).stderr
    assert (tmp_path / "bot.yaml").read_text() == "seed: 7"
