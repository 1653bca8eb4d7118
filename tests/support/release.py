"""A past release, from git. Run this module to record one: see scripts/record-release."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.contract import CONTRACTS, read_contract
from tests.support.machine import ROOT, lacking, program
from tests.support.server import Server
from tests.support.stored_instance import FOLDER, store_instance

PLAYDECK = [sys.executable, "-P", "-c", "from webapp.cli import main; main()"]
FIRST_STORED = ("0005", "1deffd7")


def released_commits():
    return sorted(path.stem for path in CONTRACTS.glob("*.json"))


def as_cases(names):
    """Parameters for a test of each release. The later ones would overfill `scripts/test`."""
    return [pytest.param(n, marks=[] if n in FIRST_STORED else [pytest.mark.slow]) for n in names]


def unpack_release(commit, folder):
    command = [program("git"), "archive", commit]
    packed = subprocess.run(command, cwd=ROOT, capture_output=True)
    if packed.returncode:
        lacking(f"This copy of the repository lacks commit {commit}")
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=packed.stdout, cwd=folder, check=True)
    return folder


def put_todays_code_in(folder):
    """As `git pull` would, if the folder has a release."""
    for name in ("webapp", "client", "templates", "examples"):
        shutil.rmtree(folder / name, ignore_errors=True)
        shutil.copytree(ROOT / name, folder / name)
    return folder


def server_from(code, folder, **settings):
    """A server that runs the code in the folder `code`, in place of this checkout's."""
    return Server(folder, command=[*PLAYDECK, "serve"], env=importing_from(code), **settings)


def importing_from(code):
    return {"PYTHONPATH": f"{code}:{code}/client"}


def record(ref):
    short = [program("git"), "rev-parse", "--short=7", f"{ref}^{{commit}}"]
    commit = subprocess.check_output(short, cwd=ROOT, text=True).strip()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        code = unpack_release(commit, folder / "code")
        store_instance(server_from(code, folder / "stored", max_runs=2), commit)
        server = server_from(code, folder / "server")
        try:
            contract = read_contract(server.up(), folder)
        finally:
            server.destroy()
    (CONTRACTS / f"{commit}.json").write_text(json.dumps(contract, indent=1, sort_keys=True) + "\n")
    print(f"Commit {CONTRACTS / commit}.json and {FOLDER / commit}.tar.gz")


if __name__ == "__main__":
    record(sys.argv[1])
