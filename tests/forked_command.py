"""The `seq2seq` command in a process that was forked with torch loaded. See conftest.py."""

import os
import sys

from seq2seq_cli.cli.main import main


def run(arguments, folder, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_RDWR), number)
    sys.stdin, sys.argv = open(0, encoding="utf-8"), ["seq2seq", *arguments]  # noqa: SIM115
    main()


run(*globals()["call"])
