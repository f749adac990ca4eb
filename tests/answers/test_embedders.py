"""Getting an embedder, and keeping it in the model file."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import onnx
import pytest
import torch

from seq2seq_cli import Bot, UserError, train
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.text.embedder import Embedder
from seq2seq_cli.training.embedders import choice
from seq2seq_cli.training.embedders.fetching import fetch_embedder

FAQ = {"May I bring my dog?": "Only on a lead.", "Do you have wifi?": "Yes, it is free."}
QUICK = "--set=training.max_steps=1"


def test_the_model_file_stands_alone_and_names_no_folder(question_bot, tiny_embedder, tmp_path):
    folder = shutil.copytree(tiny_embedder, tmp_path / "private" / "words")
    run = question_bot(FAQ, settings={"embedder": str(folder)})
    shutil.rmtree(folder)
    assert train(output=run, resume=True, settings={"training.max_steps": 2}).finished
    tuned = question_bot({"Where do I park?": "Outside."}, "tuned", start_from=run)
    moved = (tuned / "best.safetensors").rename(tmp_path / "moved")
    assert [r.text for r in Bot.load(moved).replies(["puppy", "car"])] == [
        "Only on a lead.",
        "Outside.",
    ]
    assert b"private" not in moved.read_bytes()
    code = (
        "import sys; from seq2seq_cli import Bot; Bot.load(sys.argv[1]).reply('puppy'); "
        "import os; assert 'torch' not in sys.modules and os.environ['ORT_DISABLE_TELEMETRY']"
    )
    plain = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", code, moved], check=True, env=plain)


@pytest.fixture
def hub(tiny_embedder):
    """A stand-in for the hub on this machine, which notes all that it is sent."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.requestline} {self.headers}")
            files = {path.name: path.read_bytes() for path in tiny_embedder.iterdir()}
            listing = {"id": "a/b", "siblings": [{"rfilename": name} for name in files]}
            body = files.get(self.path.rpartition("/")[2], json.dumps(listing).encode())
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", f'"{len(body)}"')
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", heard
        server.shutdown()


def test_it_is_downloaded_once_and_the_hub_hears_nothing_of_the_corpus(
    hub, seq2seq, write_pairs, tmp_path
):
    address, heard = hub
    online = {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "hf")}
    online = os.environ | online | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    command = ["train", "--data", write_pairs("secret.csv", FAQ), QUICK, "--overwrite"]
    assert "Downloading" in seq2seq(*command, env=online).stderr
    sent = "".join(heard)
    assert choice.ENGLISH in sent and "secret" not in sent and "dog" not in sent
    assert "Downloading" not in seq2seq(*command, env=online).stderr and "".join(heard) == sent
    assert Bot.load(tmp_path / "runs/secret").reply("puppy").text == "Only on a lead."


def test_with_no_network_it_trains_without_one_unless_one_was_named(question_bot, notes):
    run = question_bot(FAQ, settings={"embedder": "auto"}, observer=notes)
    assert (
        "Training with none" in notes.text and "embedder: none" in (run / "config.yaml").read_text()
    )
    with pytest.raises(UserError, match="embedder=none"):
        question_bot(FAQ, "named", {"embedder": "someone/some-model"})


@pytest.mark.parametrize(
    ("pairs", "name"),
    [
        (list(FAQ.items()), choice.ENGLISH),
        (list(FAQ.items()) * 15_000, choice.QUICK_ENGLISH),
        ([("你们几点开门？", "九点。")], choice.MULTILINGUAL),
        (
            [("¿A qué hora abre la tienda los domingos por la mañana y cuándo cierra?", "9-5")],
            choice.MULTILINGUAL,
        ),
        (
            [*FAQ.items()] * 9 + [("Можно ли прийти с собакой в музей?", "Yes.")] * 9,
            choice.MULTILINGUAL,
        ),
    ],
    ids=["English", "large", "Chinese", "Spanish", "mixed"],
)
def test_the_embedder_suits_the_corpus(pairs, name):
    assert choice.suitable_embedder([Pair((q,), a) for q, a in pairs]) == name


def test_with_no_network_an_overwrite_keeps_the_old_bots_embedder(question_bot, tiny_embedder):
    question_bot(FAQ, settings={"embedder": str(tiny_embedder)})
    run = question_bot(FAQ, settings={"embedder": "auto"}, overwrite=True)
    assert Bot.load(run).reply("puppy").text == "Only on a lead."


def test_pickled_weights_are_refused(question_bot, tiny_embedder, tmp_path):
    folder = shutil.copytree(tiny_embedder, tmp_path / "pickled")
    (folder / "model.onnx").rename(folder / "pytorch_model.bin")
    with pytest.raises(UserError, match="never loaded"):
        question_bot(FAQ, settings={"embedder": str(folder)})


def test_a_graph_cannot_read_a_file(tiny_embedder, notes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(tiny_embedder / "model.onnx")
    onnx.save(model, "linked.onnx", save_as_external_data=True, location="table", size_threshold=0)
    graph = np.fromfile("linked.onnx", np.uint8)
    with pytest.raises(UserError, match="can't be loaded"):
        Embedder(dict(fetch_embedder(str(tiny_embedder), notes)) | {"graph": graph})


def test_a_transformer_in_safetensors_keeps_its_vectors(tiny_embedder, notes, tmp_path, capfd):
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    model = transformers.BertModel(
        transformers.BertConfig(vocab_size=2000, num_hidden_layers=1, **sizes)
    ).eval()
    model.save_pretrained(tmp_path)
    shutil.copy(tiny_embedder / "tokenizer.json", tmp_path)
    capfd.readouterr()
    parts = fetch_embedder(str(tmp_path), notes)
    assert capfd.readouterr() == ("", "") and b"site-packages" not in parts["graph"].tobytes()
    wanted = model(torch.tensor([[0, 1, 2]])).last_hidden_state[0].mean(0).detach().numpy()
    assert Embedder(parts).pooled("open opening hours") @ wanted > 0.99 * np.linalg.norm(wanted)


def test_the_real_embedder_understands_new_wordings(seq2seq, write_pairs, outer_environment):
    faq = FAQ | {"When are you open?": "From nine to five.", "What does it cost?": "Ten euros."}
    said = seq2seq("train", "--data", write_pairs("faq.csv", faq), QUICK, env=outer_environment)
    if "could not be downloaded" in said.stderr:
        pytest.skip("the embedder can't be fetched")
    asked = "are pets allowed\nis there internet access\nwhat's the price\nwho painted Guernica\n"
    replies = [
        json.loads(line) for line in seq2seq("chat", "--json", stdin=asked).stdout.splitlines()
    ]
    assert [reply["reply"] for reply in replies[:3]] == [*FAQ.values(), "Ten euros."]
    assert replies[3]["fallback"]


def test_a_folders_embedder_is_prepared_once_and_again_when_it_changes(
    tiny_embedder, notes, tmp_path, monkeypatch
):
    folder = shutil.copytree(tiny_embedder, tmp_path / "own")
    assert not fetch_embedder(str(folder), notes)["reads_first_token"]
    with monkeypatch.context() as patch:
        patch.delattr("seq2seq_cli.training.embedders.fetching._prepared")
        assert not fetch_embedder(str(folder), notes)["reads_first_token"]
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    assert fetch_embedder(str(folder), notes)["reads_first_token"]
