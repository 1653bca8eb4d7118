"""Trying every change to Ansible's internals on real runs, for `playdeck doctor`."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from webapp.common.ansible_versions import minor_version
from webapp.common.locks import try_lock
from webapp.common.masking import MASK
from webapp.rundir.events import Event
from webapp.rundir.job import Job, Login
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import EventType
from webapp.worker.inside.changes import TRACE_VARIABLE, Change
from webapp.worker.starting import WorkerStarter

_SECONDS = 60
_TEMPLATE = "{{ 6 * 7 }}"
_PLAYBOOK = """
- hosts: all
  gather_facts: false
  vars_prompt: [{name: typed, prompt: Type, private: false}]
  tasks:
    - pause:
    - debug:
        msg:
          typed: "{{ typed }}"
          given: "{{ given }}"
          user: "{{ ansible_user }}"
          password: "{{ ansible_become_password }}"
          vaulted: "{{ lookup('file', 'vaulted') }}"
      debugger: always
    - set_stats: {data: {hidden: by-no-log}}
      no_log: true
    - ping:
    - debug: {msg: delegated}
      delegate_to: "{{ target }}"
      ignore_errors: true
- hosts: "{{ target }}"
  gather_facts: false
  tasks: [debug: null]
"""
_INVENTORY = """
kept
left_out
[all:vars]
ansible_connection=local
ansible_python_interpreter={{ ansible_playbook_python }}
ansible_become_password=only-ansible-knows
"""
# "decrypted-in-a-fork", under the vault password "trial".
_VAULTED = """\
$ANSIBLE_VAULT;1.1;AES256
63346461633636653866653239343131343731393762303338316439393365633938656137333235
3764306437663432303566383562373537646635636466310a323562633833343537393164613534
34633737386238623131323634343331333837373430636631643734306531323966386535323832
6339303038633561630a633034643334393434633932326436653131333339363230663762383438
64366165653765613237316338633239323134633239616134643938343538313466
"""
_VARIABLES = {"given": {"__ansible_unsafe": _TEMPLATE}, "target": {"__ansible_unsafe": "localhost"}}
_JOB = Job(
    playbook="trial.yml",
    files={
        "project/trial.yml": _PLAYBOOK,
        "project/vaulted": _VAULTED,
        "hosts.ini": _INVENTORY,
        "v.json": json.dumps(_VARIABLES),
    },
    secret_files=["v.json"],
    inventories=["hosts.ini"],
    vars_files=["v.json"],
    second_limit="kept,localhost",
    guard_localhost=True,
    answered={"target": None},
    vault_passwords={"trial": "trial"},
    host_logins={"kept": Login(username="visitor")},
    timeout=_SECONDS,
)


class Fault(NamedTuple):
    is_serious: bool
    text: str


def changes_here() -> list[Change]:
    """Those that apply to the installed Ansible, and that a trial can reach."""
    installed = minor_version(version("ansible-core"))
    return [
        change for change in Change if change.value.is_tried and change.value.applies_to(installed)
    ]


def try_changes() -> list[Fault]:
    """Empty if every change took effect. The runs touch nothing but temporary folders."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trace, no_settings = folder / "trace", folder / "ansible.cfg"
        trace.touch()
        no_settings.touch()
        env = {
            TRACE_VARIABLE: str(trace),
            "ANSIBLE_CONFIG": str(no_settings),
            "ANSIBLE_REMOTE_TMP": str(folder / "tmp"),
        }
        job = replace(_JOB, env=env, cache_dir=str(folder / "cache"))
        events = _run(job, folder / "run")
        if not any(each.get("action") == "ping" for each in events):
            return [Fault(True, f"A trial run did not get through. {events[-1].get('message')}")]
        _run(replace(job, preview=True), folder / "preview")
        _run(replace(job, files=job.files | {"hosts.ini": "[broken"}), folder / "broken")
        _run(
            replace(job, files=job.files | {"project/trial.yml": "- a: b: c"}),
            folder / "typo",
        )
        # A run with Ansible's variables in its `env` is never forked.
        _run(replace(job, preview=True, env={TRACE_VARIABLE: str(trace)}), folder / "forked", 1)
        used = trace.read_text().split()
    wrong = [Fault(True, f"In a trial run, {each}.") for each in _wrong_outcomes(events)]
    return wrong + [
        Fault(
            row.is_required and not row.only_in_forks,
            f"Changing {row.target} has no effect. It is to {row.reason}.",
        )
        for row in (change.value for change in changes_here() if change.name not in used)
    ]


def _wrong_outcomes(events: list[Event]) -> Iterator[str]:
    results = [each for each in events if each["type"] == EventType.RESULT]
    hosts = {each["host"] for each in results}
    messages = (each["result"]["msg"] for each in results if each["action"] == "debug")
    said: dict[str, str] = next(messages, {})
    was_delegated = any(each["result"].get("msg") == "delegated" for each in results)
    for is_right, fault in (
        ("left_out" not in hosts, "a second limit did not narrow the hosts"),
        ("localhost" not in hosts, "an answer put a play on the server itself"),
        (said.get("typed") == _TEMPLATE, "the answer to a prompt was templated"),
        (said.get("given") == _TEMPLATE, "the answer to a survey was templated"),
        (said.get("user") == "visitor", "a host did not get its login"),
        (said.get("password") == MASK, "a password was not masked"),
        (said.get("vaulted") == MASK, "a vault's content was not masked"),
        (events[-1].get("outputs", {}).get("hidden", MASK) == MASK, "an output was not masked"),
        (not was_delegated, "an answer delegated a task to the server itself"),
    ):
        if not is_right:
            yield fault


def _run(job: Job, folder: Path, fork_servers: int = 0) -> list[Event]:
    """Run a job to its end, and answer each of its prompts with a template."""
    directory = RunDir(folder)
    directory.create()
    directory.events.touch()
    lock = try_lock(directory.lock)
    assert lock is not None, "The folder is new."
    starter = WorkerStarter(fork_servers, _SECONDS)
    with closing(starter), starter.start(directory, job, lock) as channel:
        os.close(lock)
        # It sends a byte at each prompt, and ends by the job's timeout at the latest.
        channel.settimeout(None)
        while channel.recv(1):
            prompts = [each for each in _events(directory) if each["type"] == EventType.PROMPT]
            directory.answer(prompts[-1]["id"], _TEMPLATE)
    return _events(directory) or [{"message": "Its worker did not start."}]


def _events(directory: RunDir) -> list[Event]:
    return [json.loads(line) for line in directory.events.read_bytes().split(b"\n")[:-1]]
