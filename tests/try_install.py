"""Install a wheel or git URL into a clean venv, and do the main job from an empty folder.

Then answer and serve that bot from a second venv, which has no torch.

python tests/try_install.py dist/seq2seq_cli-0.1.0-py3-none-any.whl
"""

import json
import re
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parents[1]


class Install:
    def __init__(self, folder, work, *steps):
        venv.create(folder, with_pip=True)
        self.programs, self.work = folder / ("Scripts" if sys.platform == "win32" else "bin"), work
        pip = [self.programs / "pip", "install", "--quiet", "--no-compile"]
        for step in steps:
            subprocess.run([*pip, "--constraint", ROOT / "constraints.txt", *step], check=True)

    def start(self, *arguments):
        pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
        command = [self.programs / "seq2seq", *arguments]
        return subprocess.Popen(command, cwd=self.work, encoding="utf-8", **pipes)

    def __call__(self, *arguments, status=0):
        child = self.start(*arguments)
        output, errors = child.communicate()
        assert child.returncode == status, errors
        return errors if status else output

    def served(self, run, prompt):
        with self.start("serve", "--checkpoint", run, "--port", "0") as server:
            try:
                [url] = re.findall(r"http://\S+/v1", server.stderr.readline())
                body = json.dumps({"messages": [{"role": "user", "content": prompt}]}).encode()
                with urlopen(f"{url}/chat/completions", body) as response:
                    return json.load(response)["choices"][0]["message"]["content"]
            finally:
                server.terminate()


def main(package, scratch):
    work = scratch / "empty"
    work.mkdir()
    seq2seq = Install(scratch / "full", work, [package])
    seq2seq("init")
    assert (work / "seq2seq.yaml").is_file()
    offline = ("--set", "embedder=none", "--set", "training.max_steps=20")
    seq2seq("train", *offline)
    assert json.loads(seq2seq("evaluate", "--json", "--report", "report.html"))["pairs"] >= 500
    assert "<html" in (work / "report.html").read_text(encoding="utf-8")
    seq2seq("train", "--config", "faq", "--output", "faq", *offline)
    seq2seq("train", "--config", "faq", "--output", "writer", "--set=kind=conversation", *offline)

    requirements = ["--requirement", ROOT / "requirements-answering.txt"]
    answering = Install(scratch / "answering", work, requirements, ["--no-deps", package])
    assert "torch is not installed" in answering("train", status=2)
    prompt = "When are you open?"
    for run in ("faq", "writer"):
        reply = seq2seq("chat", "--checkpoint", run, prompt)
        assert run == "writer" or "9" in reply
        assert answering("chat", "--checkpoint", run, prompt) == reply
        assert seq2seq.served(run, prompt) == answering.served(run, prompt) == reply.strip()
    print(f"{package} installs, trains, evaluates, chats and serves, the last two without torch.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
