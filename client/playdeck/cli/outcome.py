"""Following a run to its outcome. That of a dry run which has an apply is the apply's."""

import json
import sys
import time
from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple, NoReturn, TextIO

import click

from playdeck.cli.following import follow, printable, read_run, run_of, verdict
from playdeck.client import Client
from playdeck.errors import Refused
from playdeck.formats.listing import first_few

_MOST_NAMED = 10
_NOT_TELLING = ("invocation", "changed", "failed", "ansible_facts", "exception", "warnings")
_CHANGED = 5
_CONFLICT = 409
_POLL_SECONDS = 0.3


def what_holds(run: dict[str, Any]) -> str | None:
    """Say why a run waits, if that may take long."""
    if run["reason"] == "scheduled":
        start = datetime.fromisoformat(run["not_before"]).astimezone()
        return f"waits until {start:%Y-%m-%d %H:%M %Z}"
    if run["reason"] == "earlier_run":
        return "waits for an earlier run of its template"
    if run["reason"] == "frozen":
        return printable(f"waits for the freeze of {run['environment']} to end")
    return (
        "waits for approval" if (run["status"], run["reason"]) == ("waiting", "approval") else None
    )


class Reports(NamedTuple):
    """What is wanted beside the log, or in its place."""

    group: bool = False
    summary: TextIO | None = None
    exit_code: bool = False


_ONLY_THE_LOG = Reports()


class Following:
    def __init__(
        self, server: Client, run_id: int, may_answer: bool = False, wanted: Reports = _ONLY_THE_LOG
    ) -> None:
        self._server, self._may_answer, self._wanted = server, may_answer, wanted
        self.run_id = run_id
        """The run that is being followed now."""

    def announce(self, run: dict[str, Any]) -> None:
        held = f" {words}" if (words := what_holds(run)) else ""
        _say(f"run {run['id']}{held}: {self._server.url}/runs/{run['id']}")
        for warning in run.get("warnings", []):
            _say(warning)

    def say_dry_run_first(self, run: dict[str, Any]) -> None:
        _say(
            f"run {run['id']} is only a dry run, which goes first in {run['environment']}. "
            "If it succeeds, its apply waits for approval."
        )

    def to_the_end(self, may_have_apply: bool) -> NoReturn:
        end = follow(self._server, self.run_id, self._may_answer, not self._wanted.group)
        if self._wanted.group:
            _print_groups(self._server, self.run_id)
        _say(verdict(self.run_id, end))
        if end["reason"] == "stale" and (fresh := self._read().get("continued_in")):
            self.run_id = fresh
            self.to_the_end(may_have_apply=True)
        if end["status"] != "successful":
            self._exit(1)
        run = self._settled() if may_have_apply else {}
        if run.get("applied_in"):
            _say(f"run {self.run_id} was a dry run. Its apply is run {run['applied_in']}.")
            self.run_id = run["applied_in"]
            self.announce(self._read())
            self.to_the_end(may_have_apply=False)
        if refusal := run.get("apply_refusal"):
            _say(f"run {self.run_id} was a dry run, and was not applied: {refusal}")
            self._exit(1)
        self._exit(_CHANGED if self._wanted.exit_code and self._read()["totals"]["changed"] else 0)

    def _exit(self, code: int) -> NoReturn:
        if self._wanted.summary:
            self._wanted.summary.write(run_of(self._server, self.run_id).summary())
        sys.exit(code)

    def stop(self, may_have_apply: bool) -> None:
        """After the current task, or at once on a second Ctrl+C."""
        try:
            try:
                self._cancel(may_have_apply, "task")
            except Refused:
                self._cancel(may_have_apply, "batch")  # Its hosts do not keep in step.
            click.echo(f"\nrun {self.run_id} is being canceled. Ctrl+C stops it at once.", err=True)
            while not (run := self._read())["finished_at"]:
                time.sleep(_POLL_SECONDS)
            _say(verdict(self.run_id, run))
        except KeyboardInterrupt:
            self._cancel(may_have_apply, None)
            click.echo(f"\nrun {self.run_id} is being canceled at once", err=True)

    def _cancel(self, may_have_apply: bool, after: str | None) -> None:
        try:
            self._server.call(f"/runs/{self.run_id}/cancel", {"after": after})
        except Refused as refusal:
            # The dry run has just ended, so it is the apply that must not be left behind.
            is_late = may_have_apply and refusal.status == _CONFLICT and self._read()["finished_at"]
            if not (is_late and (apply := self._settled()["applied_in"])):
                raise
            self.run_id = apply
            self._server.call(f"/runs/{apply}/cancel", {"after": after})

    def _settled(self) -> dict[str, Any]:
        while (run := self._read()).get("apply_pending"):
            time.sleep(_POLL_SECONDS)
        return run

    def _read(self) -> dict[str, Any]:
        return read_run(self._server, self.run_id)


def _say(line: str) -> None:
    click.echo(printable(line), err=True)


def _print_groups(server: Client, run_id: int) -> None:
    if (run := run_of(server, run_id).refresh()).kind == "pipeline":
        for step in run["steps"]:
            click.echo(printable(f"STEP [{step['name']}] {step['status']}"))
            if step["run_id"]:
                _print_groups(server, step["run_id"])
        return
    tasks: dict[tuple[str, str], dict[tuple[str, str], set[str]]] = defaultdict(dict)
    for each in run.results(per_page=1000):
        if each.status != "skipped":
            said = each.status, _output(each.result)
            tasks[each.path, each.task].setdefault(said, set()).add(each.host)
    for (_, task), groups in tasks.items():
        click.echo(printable(f"TASK [{task}]"))
        for (status, text), hosts in sorted(groups.items(), key=lambda group: -len(group[1])):
            # The odd ones are all named, since they are what one looks for.
            most = _MOST_NAMED if 2 * len(hosts) > len(run.recap) else len(hosts)
            click.echo(printable(f"{status} on {len(hosts)}: {first_few(sorted(hosts), most)}"))
            for line in text.splitlines():
                click.echo(f"    {printable(line.expandtabs())}")


def _output(result: dict[str, Any]) -> str:
    if isinstance(items := result.get("results"), list) and all(isinstance(e, dict) for e in items):
        return "\n".join(map(_output, items)) or str(result.get("msg", ""))
    if "rc" in result:
        code = f"rc={result['rc']}" if result["rc"] else ""
        parts = (
            result.get("stdout"),
            result.get("stderr"),
            result["rc"] and result.get("msg"),
            code,
        )
        return "\n".join(str(each).rstrip() for each in parts if each)
    if not (shown := {k: v for k, v in result.items() if k not in _NOT_TELLING}) and (
        facts := result.get("ansible_facts")
    ):
        shown = facts
    return json.dumps(shown, indent=4, ensure_ascii=False, sort_keys=True) if shown else ""
