import itertools

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from torch.testing import assert_close

from seq2seq_cli import EncoderRNN, LuongAttnDecoderRNN
from seq2seq_cli.bot.engines.onnx_engine import onnx_engine
from seq2seq_cli.bot.engines.torch_engine import torch_engine
from seq2seq_cli.model.fast.packing import Sequences
from seq2seq_cli.search.beam import beam_search
from seq2seq_cli.search.rules import Rules
from seq2seq_cli.search.utf8 import Utf8Machine
from seq2seq_cli.text.special import END, START
from seq2seq_cli.training.export import graphs

PROMPTS = [[5, 6, 7, END], [END], [4, 9, 9, 10, 8, 5, END]]
REPLIES = [[7, END], [4, 5, 6, 7, 8, END], [4, 9, 9, 10, 4, END]]
LENGTHS = [len(prompt) for prompt in PROMPTS]
KINDS = ["dot", "general", "concat", "none"]
CLASSIC = {"normalize": False, "tie_embeddings": False, "directions": "sum"}
CLASSIC |= {
    "spelling_buckets": 0,
    "bigrams": 0,
    "pooling": False,
    "mentions": False,
    "copying": False,
}

every_mix = pytest.mark.parametrize(
    "options",
    [
        {"attention": kind, "layers": layers, "bidirectional": both, "input_feeding": feeds}
        for kind, layers, both, feeds in itertools.product(KINDS, [1, 2], *[[False, True]] * 2)
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)


def by_the_equations(network, pieces, prompt, reply):
    """log p(reply | prompt), one vector at a time, sharing only the weights."""
    w, shape = network.state_dict(), network.shape
    table, width = w["embedding.weight"], shape.hidden_size

    def cell(name, x, h):
        x_r, x_z, x_n = (w[name % "weight_ih"] @ x + w[name % "bias_ih"]).chunk(3)
        h_r, h_z, h_n = (w[name % "weight_hh"] @ h + w[name % "bias_hh"]).chunk(3)
        r, z = torch.sigmoid(x_r + h_r), torch.sigmoid(x_z + h_z)
        return (1 - z) * torch.tanh(x_n + r * h_n) + z * h

    def read(name, xs):
        zeros = torch.zeros(w[name % "weight_hh"].shape[1])
        return list(itertools.accumulate(xs, lambda h, x: cell(name, x, h), initial=zeros))[1:]

    def merge(forwards, backwards):
        is_summed = shape.directions == "sum"
        return forwards + backwards if is_summed else torch.cat([forwards, backwards])[:width]

    def embed(token, extra):
        return (table[token] + extra) * (8 if shape.normalize else 1)

    def letter_groups(at):
        if not shape.spelling_buckets:
            return 0
        rest, total = b"".join(pieces[token] for token in prompt[at:]) + b" " * 6, 0
        for start, length in itertools.product(range(len(pieces[prompt[at]])), (3, 4, 6)):
            code = 0
            for byte in rest[start : start + length]:
                code = (code * 1_000_003 + byte + 1) % (2**31 - 1)
            total = total + w["letter_groups.weight"][code % shape.spelling_buckets] / 8
        return total

    def bigram(first, second):
        if not shape.bigrams:
            return 0
        codes, code = w["bigrams.codes"].tolist(), first * 2**24 + second
        return w["bigrams.weight"][codes.index(code) if code in codes else -1] / 2

    def score(h, e_s):
        scale = 3 / width**0.5 if shape.normalize else 1
        if shape.attention == "dot":
            return scale * h @ e_s
        if shape.attention == "general":
            return scale * h @ w["decoder.attention.key.weight"] @ e_s
        both = torch.cat([w[f"decoder.attention.{part}.weight"] for part in ("query", "key")], 1)
        return w["decoder.attention.v"] @ torch.tanh(both @ torch.cat([h, e_s]))

    def pointer_score(a, at, written):
        def shared_ending(place):
            both = zip(prompt[:place][::-1], written[::-1], strict=False)
            return len(list(itertools.takewhile(lambda two: two[0] == two[1], both)))

        matched, longest = shared_ending(at), max(1, *map(shared_ending, range(len(prompt))))
        cues = torch.tensor([True, matched >= 1, matched >= 2, matched == longest]).float()
        gates = 4 * (a @ w["copying.gate_weight"] / width**0.5 + w["copying.gate_bias"])
        return e[at] @ w["copying.query.weight"] @ a / width**0.5 + cues @ gates

    def logits(a, written):
        if shape.normalize:
            a = (a - a.mean()) / (a.var(correction=0) + 1e-5).sqrt()
            a = a * w["norm.weight"] + w["norm.bias"]
        output = table if shape.tie_embeddings else w["decoder.out.weight"]
        result = output @ a + w["decoder.out.bias"]
        for at, token in enumerate(prompt[:-1] if shape.copying else []):
            result[token] = torch.logaddexp(result[token], pointer_score(a, at, written))
        for token in prompt if shape.mentions else []:
            gate = w["mentions.gate_bias"][0] + a @ w["mentions.gate_weight"] / width**0.5
            result[token] += gate * w["mentions.rarity"][token]
        return result

    xs, hidden = [embed(token, letter_groups(at)) for at, token in enumerate(prompt)], []
    for layer in range(shape.layers):
        e = xs_next = forwards = read(f"encoder.gru.%s_l{layer}", xs)
        final = forwards[-1]
        if shape.bidirectional:
            backwards = read(f"encoder.gru.%s_l{layer}_reverse", xs[::-1])[::-1]
            final, e = (
                merge(final, backwards[0]),
                list(map(merge, forwards, backwards, strict=True)),
            )
            xs_next = [torch.cat(both) for both in zip(forwards, backwards, strict=True)]
        xs, hidden = xs_next, [*hidden, final]
    if shape.pooling:
        hidden = [h + torch.stack(e).amax(0) for h in hidden]

    total, a = 0, torch.zeros(width)
    for step, token in enumerate(reply):
        earlier, last = [START, START, *reply][step : step + 2]
        h = embed(last, bigram(earlier, last))
        h = torch.cat([h, a]) if shape.input_feeding else h
        for layer in range(shape.layers):
            h = hidden[layer] = cell(f"decoder.gru.%s_l{layer}", h, hidden[layer])
        if shape.attention != "none":
            weights = torch.stack([score(h, e_s) for e_s in e]).softmax(0)
            h = torch.cat([h, weights @ torch.stack(e)])
        a = torch.tanh(w["decoder.combine.weight"] @ h + w["decoder.combine.bias"])
        total += logits(a, reply[:step]).log_softmax(0)[token]
    return total


def assert_follows_the_equations(totals, network, pieces):
    pairs = zip(PROMPTS, REPLIES, strict=True)
    wanted = torch.stack([by_the_equations(network, pieces, *pair) for pair in pairs])
    assert_close(totals, wanted, atol=1e-4, rtol=1e-4)


def time_first(rows):
    return pad_sequence([torch.tensor(row) for row in rows])


def forced(step):
    """The log-probability of REPLIES under a function from last tokens to logits."""
    last, totals = torch.full((3,), START), torch.zeros(3)
    for tokens in time_first(REPLIES):
        totals -= F.cross_entropy(step(last), tokens, reduction="none", ignore_index=0)
        last = tokens
    return totals


@every_mix
@pytest.mark.parametrize("add_ons", [{}, CLASSIC], ids=["default", "classic"])
def test_the_whole_pass_and_single_steps_both_equal_the_equations(
    options, add_ons, build_network, pieces
):
    network = build_network(**options, **add_ons)
    prompts, replies = (Sequences(rows, network.device) for rows in (PROMPTS, REPLIES))
    state = network.encode(prompts)
    logits = network.logits(network(replies, state))
    losses = F.cross_entropy(logits, replies.pack(replies.ids), reduction="none")
    assert_follows_the_equations(-replies.pad(losses).sum(1), network, pieces)

    def step(last):
        nonlocal state
        logits, state, _ = network.step(last, state)
        return logits

    assert_follows_the_equations(forced(step), network, pieces)


@every_mix
@pytest.mark.parametrize("add_ons", [{}, CLASSIC], ids=["default", "classic"])
def test_both_engines_equal_the_equations_and_find_the_same_replies(
    options, add_ons, build_network, pieces
):
    network = build_network(**options, **add_ons)
    rules, found = Rules(pieces, Utf8Machine(pieces), {}, max_tokens=6), []
    for engine in (torch_engine(network), onnx_engine(graphs(network), network.arrays())):
        totals = torch.tensor(engine.score(PROMPTS, REPLIES), dtype=torch.float32)
        assert_follows_the_equations(totals, network, pieces)
        beams = beam_search(engine.start(PROMPTS), len(PROMPTS), rules, width=4, n_best=2)
        found.append((beams, engine.align(PROMPTS[2], REPLIES[1])))
    (beams, weights), (other_beams, other_weights) = found
    assert [h.ids for beam in beams for h in beam] == [h.ids for beam in other_beams for h in beam]
    assert (weights is None) == (options["attention"] == "none")
    assert_close(weights, other_weights)


@every_mix
def test_the_textbook_calls_on_the_products_own_modules_equal_the_equations(
    options, build_network, pieces
):
    network = build_network(**options, **CLASSIC)
    encoder, decoder = network.encoder, network.decoder
    assert (type(encoder), type(decoder)) == (EncoderRNN, LuongAttnDecoderRNN)
    outputs, hidden = encoder(time_first(PROMPTS), LENGTHS)

    def step(last):
        nonlocal hidden
        logits, hidden, _ = decoder(last[None], hidden, outputs, input_lengths=LENGTHS)
        return logits

    assert_follows_the_equations(forced(step), network, pieces)


@pytest.fixture
def textbook():
    embedding = nn.Embedding(11, 5)
    outputs, hidden = EncoderRNN(11, 8, embedding, 2, 0.1)(time_first(PROMPTS), LENGTHS)
    return lambda kind: (LuongAttnDecoderRNN(kind, embedding, 8, 11, 2), hidden, outputs)


@pytest.mark.parametrize("kind", KINDS[:3])
def test_the_textbook_shapes_hold_and_attention_ignores_padding_when_told_of_it(kind, textbook):
    decoder, hidden, outputs = textbook(kind)
    first = torch.full((1, 3), START)
    shapes = [x.shape for x in (outputs, *decoder(first, hidden[:2], outputs))]
    assert shapes == [(7, 3, 8), (3, 11), (2, 3, 8), (3, 1, 7)]
    weights = decoder(first, hidden, outputs, input_lengths=LENGTHS)[2][:, 0]
    assert_close(weights.sum(1), torch.ones(3))
    assert (weights > 0).sum(1).tolist() == LENGTHS


@pytest.mark.parametrize("shape", [(2, 3), (0, 3), (3,), (3, 1)])
def test_a_step_of_any_length_but_one_is_refused(shape, textbook):
    decoder, hidden, outputs = textbook("dot")
    with pytest.raises(ValueError, match="one token a row"):
        decoder(torch.full(shape, START), hidden, outputs)


def test_an_unknown_kind_of_attention_is_refused(textbook):
    with pytest.raises(ValueError, match="dot, general, concat or none"):
        textbook("bahdanau")
