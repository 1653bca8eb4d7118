"""Asking secret stores for what a job has deferred. The answers are only ever in memory."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from webapp.common.masker import Masker
from webapp.common.spawning import python_command
from webapp.rundir.deferred import PLACEHOLDER, Deferred, Lookup
from webapp.rundir.job import Job
from webapp.rundir.vocabulary import Reason
from webapp.worker.cannot_run import CannotRun
from webapp.worker.environment import Environment, base_environment, startup_part
from webapp.worker.scratch import Scratch

_LONGEST_CAUSE = 600
_REPEATED = re.compile(r"^The lookup plugin '[\w.]+' failed: ")
_IN_SANDBOX = " in the sandbox, which hides the server's variables, /tmp, home and instance"


class SecretStores:
    def __init__(self, job: Job, scratch: Scratch, masker: Masker) -> None:
        self.values: dict[str, str] = {}
        """By placeholder, all that has been looked up."""
        self._job = job
        self._scratch = scratch
        self._masker = masker

    def look_up(
        self,
        deferred: Deferred,
        env: Environment,
        folder: Path,
        readable: Sequence[Path] = (),
        python: str = sys.executable,
    ) -> None:
        """Run the lookups in `folder`. A sandbox lets them read `readable`, and write nothing."""
        lookups = {key: cast(Lookup, each) for key, each in deferred.items() if "lookup" in each}
        self._masker.add(secret for each in lookups.values() for secret in each["secrets"])
        answers, errors, is_late = self._run(lookups, env, folder, readable, python)
        for placeholder, lookup in lookups.items():
            answer = answers.pop(0) if answers else {}
            if "value" not in answer:
                raise self._failure(lookup, answer.get("error"), errors, is_late)
            self.values[placeholder] = answer["value"]
            self._masker.add([answer["value"]])

    def _run(
        self,
        lookups: dict[str, Lookup],
        env: Environment,
        folder: Path,
        readable: Sequence[Path],
        python: str,
    ) -> tuple[list[dict[str, str]], str, bool]:
        command = python_command("webapp.worker.inside.lookups", python=python)
        if sandbox := self._job.sandbox:
            files = [os.path.expanduser(each) for each in _named_by_admins(lookups, "file")]
            command = [*sandbox.command([*readable, *filter(os.path.isabs, files)]), *command]
            named = os.environ.keys() & _named_by_admins(lookups, "env")
            env = {name: os.environ[name] for name in named} | env
        known = {name: each for name, each in env.items() if not PLACEHOLDER.fullmatch(each)}
        order = {"env": known | {"ANSIBLE_NOCOLOR": "1"}, "lookups": lookups}
        is_late = False
        with subprocess.Popen(
            command,
            cwd=folder,
            # A credential's variables come later, or they would act outside the sandbox.
            env=startup_part(base_environment(self._scratch, sandbox), Job("")),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            try:
                output, errors = process.communicate(
                    json.dumps(order).encode(), self._job.lookup_timeout
                )
            except subprocess.TimeoutExpired as late:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                output, errors, is_late = late.stdout or b"", late.stderr or b"", True
        answers = [json.loads(line) for line in output.split(b"\n")[:-1]]
        return answers, errors.decode(errors="replace"), is_late

    def _failure(self, lookup: Lookup, error: str | None, errors: str, is_late: bool) -> CannotRun:
        start = f"{lookup['label']}: the lookup {lookup['lookup']}"
        if error is None and is_late:
            seconds = f"{self._job.lookup_timeout:g} seconds (PLAYDECK_LOOKUP_TIMEOUT)"
            return CannotRun(Reason.BAD_CREDENTIAL, f"{start} gave no answer within {seconds}.")
        # Masked before it is cut, which could leave half of a secret.
        cause = self._masker.text(_REPEATED.sub("", error or ""))[:_LONGEST_CAUSE]
        printed = self._masker.text(errors).strip().rpartition("\n")[2][:_LONGEST_CAUSE]
        where = _IN_SANDBOX if self._job.sandbox else ""
        return CannotRun(Reason.BAD_CREDENTIAL, f"{start} failed{where}. {cause} {printed}".strip())


def _named_by_admins(lookups: dict[str, Lookup], plugin: str) -> list[str]:
    """Whoever may use the credential can learn these anyway."""
    names = (plugin, f"ansible.builtin.{plugin}")
    chosen = (each for each in lookups.values() if each.get("is_admins"))
    return [term for each in chosen if each["lookup"] in names for term in each["terms"]]
