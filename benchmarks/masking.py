"""What masking costs as a run's secrets grow in number."""

import secrets
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import report_ratio, rounds
from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.recorder import Recorder

LINES = 20_000


def cpu_seconds_to_record(count):
    """Learn the secrets, then mask and write a result for each line. One in 100 has a secret."""
    known = [f"{secrets.token_urlsafe(12)}'$" for _ in range(count)]
    lines = [
        f"{number}: copied {secrets.token_hex(16)} {'' if number % 100 else known[number % count]}"
        for number in range(LINES)
    ]
    result = {"type": "result", "play": "Site", "task": "Copy", "action": "command", "host": "web1"}
    with tempfile.TemporaryDirectory() as folder:
        directory = RunDir(Path(folder))
        start = time.process_time()
        recorder = Recorder(directory, Job("", secrets=known))
        for line in lines:
            recorder.record(result | {"text": f"ok: [web1] => {line}\n", "result": {"msg": line}})
        seconds = time.process_time() - start
        assert directory.events.read_text().count("********") == 2 * LINES // 100
    return seconds


def cpu_seconds_for_one_result(count):
    """The same lines as one command's output, where masking is nearly all of the work."""
    known = [f"{secrets.token_urlsafe(12)}'$" for _ in range(count)]
    lines = [f"{number}: copied {secrets.token_hex(16)}" for number in range(LINES)]
    result = {"stdout": "\n".join(lines), "stdout_lines": lines}
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        recorder = Recorder(RunDir(Path(folder)), Job("", secrets=known))
        recorder.record({"type": "result", "text": result["stdout"], "result": result})
        return time.process_time() - start


def main():
    for work, measure in (
        (f"{LINES} results of one line", cpu_seconds_to_record),
        (f"one result of {LINES} lines", cpu_seconds_for_one_result),
    ):
        many, few = zip(*((measure(3000), measure(30)) for _ in range(rounds(7))), strict=True)
        report_ratio(f"{work}, with 3,000 secrets against 30", many, few)
