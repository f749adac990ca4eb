"""Devices and systems that the tests can only imitate."""

import errno
import sys
from pathlib import PureWindowsPath
from unittest.mock import Mock

import pytest
import torch

from seq2seq_cli import UserError
from seq2seq_cli.cli import chat, main
from seq2seq_cli.files import shell_word
from seq2seq_cli.model.fast.packing import to_device
from seq2seq_cli.training.trainer import Trainer
from seq2seq_cli.training.workers import Workers, choose_device, process_group


@pytest.fixture
def one_card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", kernel := Mock())
    return kernel


def test_a_card_without_kernels_is_passed_over(one_card):
    assert choose_device("auto").type == "cuda"
    one_card.side_effect = RuntimeError("CUDA error: no kernel image is available")
    assert choose_device("auto").type == "cpu"
    with pytest.raises(UserError, match="that it can use"):
        choose_device("cuda")


def test_more_workers_than_cards_are_refused(one_card, monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    with pytest.raises(UserError, match="--nproc-per-node"):
        choose_device("auto")


@pytest.mark.parametrize(("device", "is_left_to_run"), [("cuda", True), ("mps", False)])
def test_only_a_copy_to_cuda_is_not_waited_for(device, is_left_to_run, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "to", lambda self, device, non_blocking: non_blocking)
    assert to_device([1], torch.device(device)) is is_left_to_run


def test_a_gpu_is_seeded_once_and_its_random_state_given_back(monkeypatch):
    for name in ("manual_seed", "get_rng_state", "set_rng_state"):
        monkeypatch.setattr(torch.cuda, name, Mock(return_value="the caller's"))
    trainer = Mock(_workers=Workers(torch.device("cuda", 0)), _is_seeded=False)
    with process_group(torch.device("cuda", 0)):
        for seed in range(3):
            Trainer._seed_dropout(trainer, seed)
    torch.cuda.manual_seed.assert_called_once()
    torch.cuda.set_rng_state.assert_called_once_with("the caller's", 0)


def test_lack_of_memory_on_mps_is_explained(question_bot, monkeypatch):
    error = RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GB)")
    monkeypatch.setattr(Trainer, "learn", Mock(side_effect=error))
    with pytest.raises(UserError, match="ran out of memory"):
        question_bot({"hi": "ho"})


@pytest.mark.parametrize(
    ("path", "typed"), [(r"runs\faq", r"runs\faq"), (r"runs\Q&A", r'"runs\Q&A"'), ("a b", '"a b"')]
)
def test_a_path_is_quoted_as_windows_needs(path, typed, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert shell_word(PureWindowsPath(path)) == typed


def test_windows_does_not_expand_a_prompt(monkeypatch):
    monkeypatch.setattr(main, "app", app := Mock())
    monkeypatch.setattr(main, "sys", Mock())
    main.main()
    assert app.call_args.kwargs["windows_expand_args"] is False


@pytest.mark.parametrize("number", [errno.EPIPE, errno.EINVAL, errno.ENOSPC])
def test_only_a_closed_pipe_ends_the_chat_quietly(number, monkeypatch):
    monkeypatch.setattr("seq2seq_cli.chat.piped.answers", Mock(side_effect=OSError(number, "")))
    monkeypatch.setattr(chat, "os", system := Mock())
    monkeypatch.setattr(chat, "sys", Mock())
    if number == errno.ENOSPC:
        with pytest.raises(OSError, match="Errno"):
            chat._chat_through_pipes(None, print, 1)
    else:
        chat._chat_through_pipes(None, print, 1)
    assert system.dup2.called == (number != errno.ENOSPC)
