"""Run the tests with each dependency at the lowest version that pyproject.toml allows.

python tests/try_floors.py [--keep torch] [PYTEST ARGUMENTS]
"""

import argparse
import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def pins(kept):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    floors = dict(
        re.match(r"([\w-]+)[>=]=([\d.]+)", one).groups() for one in project["dependencies"]
    )
    usual = [
        line
        for line in (ROOT / "constraints.txt").read_text().split()
        if line.partition("==")[0] in kept
    ]
    return usual + [f"{name}=={floor}" for name, floor in floors.items() if name not in kept]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="append", default=[], help="at its usual version")
    options, for_pytest = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "Scripts" if sys.platform == "win32" else "bin", "python")
        tools = [
            "hypothesis",
            "openai",
            "pexpect",
            "pyarrow",
            "pytest",
            "pytest-xdist",
            "tensorboard",
        ]
        install = [
            "install",
            "--quiet",
            "--no-compile",
            "--editable",
            ROOT,
            *tools,
            *pins(options.keep),
        ]
        subprocess.run([python, "-m", "pip", *install], check=True)
        sys.exit(subprocess.run([python, "-m", "pytest", *for_pytest], cwd=ROOT).returncode)
