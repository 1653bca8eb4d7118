"""The callback that reports what Ansible does, beside whichever callback prints the log."""

import re
import socket
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from ansible import context
from ansible.executor.task_queue_manager import AnsibleEndPlay
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.callback import CallbackBase
from ansible.plugins.loader import callback_loader
from ansible.utils.display import Display

from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import AsyncStatus, Reason, ResultStatus
from webapp.worker import notices
from webapp.worker.inside import connection, hooks, host_limits, reporting
from webapp.worker.inside.batches import Batches, goes_host_by_host
from webapp.worker.inside.changes import Change
from webapp.worker.inside.dry_run_gaps import Foresight
from webapp.worker.inside.due_handlers import DueHandlers
from webapp.worker.inside.hooks import around
from webapp.worker.inside.progress import Progress
from webapp.worker.inside.reporting import report
from webapp.worker.inside.stats import Stats
from webapp.worker.inside.versions import action_of, task_result
from webapp.worker.reports import Report
from webapp.worker.scratch import Scratch

_NO_FAILURES = (ResultStatus.OK, ResultStatus.CHANGED, ResultStatus.SKIPPED)


def install(directory: RunDir, scratch: Scratch, job: Job, worker: socket.socket) -> None:
    batches = Batches(scratch, worker, None if "--check" in job.options else job.pause_after)
    handlers, project = DueHandlers(job.handlers_due), job.project
    # Ansible follows a role's link to where the project really is.
    roots = [directory.project]
    roots += [Path(project.folder).resolve()] if project and project.folder else []
    folders = [
        str(root / part) for part in (project.directory if project else "", "") for root in roots
    ]
    prefix = re.compile("|".join(f"^{re.escape(each)}/" for each in folders))
    Reporter.run = _Run(prefix, scratch, bool(job.sandbox), batches, handlers)
    callback_loader.add_directory(str(Path(__file__).with_name("callback_plugins")))
    unread = notices.Reader(scratch)

    @around(Change.TEXT_OF_EVENTS)
    def send_callback(original: Any, manager: Any, name: str, *rest: Any, **keywords: Any) -> None:
        _loaded().manager = manager
        # Looking costs a little, so not before each host's start and each item of a loop.
        if name != "v2_runner_on_start" and "_item_" not in name:
            for notice in unread.take_new():
                Display().warning(notice)
        if name.endswith("task_start"):
            batches.before_task()
        with reporting.one_callback():
            original(manager, name, *rest, **keywords)

    @around(Change.HOSTS_OF_A_TASK)
    def next_tasks(original: Any, strategy: Any, hosts: list[Any], *more: Any) -> Any:
        reporter, turns = _loaded(), original(strategy, hosts, *more)
        # Older versions give the other hosts a `meta: noop`, or None.
        reporter.due = [host.name for host, task in turns if task and not _is_meta(task)]
        reporter.is_due_on_all = len(reporter.due) == len(hosts)
        return turns

    @around(Change.FINISHED_HOSTS)
    def run_batch(original: Any, manager: Any, play: Any) -> Any:
        hooks.check_before_tasks()
        reporter = _loaded()
        in_all = partial(manager.get_inventory().get_hosts, ignore_restrictions=True)
        batches.begin(play, lambda: len(in_all(play.hosts)))
        reporter.progress.start(manager, play)
        try:
            outcome = original(manager, play)
        except AnsibleEndPlay as ended:
            end_batch(manager, play, ended.result)
            raise
        end_batch(manager, play, outcome)
        return outcome

    def end_batch(manager: Any, play: Any, outcome: int) -> None:
        if not outcome & manager.RUN_FAILED_BREAK_PLAY:
            reporter, stopped = _loaded(), _stopped_hosts(manager)
            done = [host for host in reporter.batch if host not in stopped]
            reporter.progress.finish(play, done)
            handlers.end_batch(done)
            batches.end(len(done))


def _loaded() -> "Reporter":
    if Reporter.instance is None:
        raise hooks.CannotTakeEffect(Change.TEXT_OF_EVENTS, "it has not loaded playdeck's callback")
    return Reporter.instance


class _Run(NamedTuple):
    project_prefix: re.Pattern[str]
    scratch: Scratch
    is_sandboxed: bool
    batches: Batches
    handlers: DueHandlers


class _Turn(NamedTuple):
    """Of a loop, or a task's only one. Only its own callback has the task as it was templated."""

    status: ResultStatus
    is_dry: bool
    delegate: str | None
    file: str | None
    notifies: list[str]

    @classmethod
    def of(cls, result: Any, status: ResultStatus) -> "_Turn":
        task, host, body = task_result(result)
        delegate = str(task.delegate_to) if task.delegate_to not in (None, "", host.name) else None
        notifies = list(map(str, task.notify or ()))
        return cls(status, _in_check_mode(task), delegate, _changed_file(task, body), notifies)


class Reporter(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "playdeck"
    CALLBACK_NEEDS_ENABLED = False

    run: ClassVar[_Run]
    instance: ClassVar["Reporter | None"] = None

    def __init__(self) -> None:
        super().__init__()
        Reporter.instance = self
        self.manager: Any = None
        self.progress = Progress()
        self.batch: list[str] = []
        self.due: list[str] = []
        """The hosts of the next task, where the strategy keeps hosts in step."""
        self.is_due_on_all = True
        self._project_prefix, self._scratch, self._is_sandboxed, self._batches, self._handlers = (
            self.run
        )
        self._batches.news = self._news
        self._stats = Stats()
        self._play: Any = None
        self._held_task: dict[str, Any] | None = None
        self._started: dict[tuple[str, str], float] = {}
        self._turns: dict[tuple[str, str], list[_Turn]] = {}
        self._foresight: Foresight | None = None
        self._judged_metas: set[str] = set()
        self._kept_out: set[str] = set()
        self._rescues: dict[str, int] = {}

    def v2_playbook_on_start(self, playbook: Any) -> None:
        self.progress.plan(self.manager, playbook.get_plays())
        self._batches.has_serial = any(play._ds.get("serial") for play in playbook.get_plays())
        self._foresight = Foresight(self.manager) if context.CLIARGS["check"] else None

    def v2_playbook_on_vars_prompt(self, *_: Any, **__: Any) -> None:
        hooks.expect(Change.LITERAL_ANSWERS)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._play, self._judged_metas = play, set()
        self.batch = [host.name for host in self.manager.get_inventory().get_hosts(play.hosts)]
        self._kept_out |= host_limits.made_but_kept_out(play.hosts)
        names = {"play": play.get_name().strip(), **_written_names(play=play)}
        report(Report.PLAY, **names, hosts=self.batch, **self._news())

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        hooks.check_before_tasks()  # Also here, in case it is `run_batch` that Ansible went around.
        self._announce(task, handler=False)

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        self._announce(task, handler=True)

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        self._started[host.name, task._uuid] = time.monotonic()
        if self._held_task:
            report(Report.TASK, **self._held_task, host=host.name)
            self._held_task = None
        report(Report.START, host=host.name, task_id=task._uuid)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._stats.note_success(task_result(result).result)
        self._report_result(result, _success(result))

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._report_result(result, ResultStatus.SKIPPED)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        # A rescued task looks like any failure, but Ansible has just counted it.
        host = task_result(result).host.name
        rescues = self.manager._stats.rescued.get(host, 0)
        if rescues > self._rescues.get(host, 0):
            self._rescues[host] = rescues
            self._report_result(result, ResultStatus.RESCUED)
        else:
            self._report_result(
                result, ResultStatus.IGNORED if ignore_errors else ResultStatus.FAILED
            )

    def v2_runner_on_unreachable(self, result: Any) -> None:
        ignored = task_result(result).host.name not in self.manager._unreachable_hosts
        self._report_result(result, ResultStatus.IGNORED if ignored else ResultStatus.UNREACHABLE)

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self._report_item(result, _success(result))

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self._report_item(result, ResultStatus.FAILED)

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self._report_item(result, ResultStatus.SKIPPED)

    def v2_runner_retry(self, result: Any) -> None:
        counts = {name: task_result(result).result.get(name) for name in ("attempts", "retries")}
        report(Report.RETRY, **self._result_fields(result), **counts)

    def v2_runner_on_async_poll(self, result: Any) -> None:
        self._report_async(result, AsyncStatus.RUNNING)

    def v2_runner_on_async_ok(self, result: Any) -> None:
        self._report_async(result, AsyncStatus.FINISHED)

    def v2_runner_on_async_failed(self, result: Any) -> None:
        self._report_async(result, AsyncStatus.FAILED)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._stats.report_totals(stats)
        recap = {host: stats.summarize(host) for host in sorted(stats.processed)}
        for counts in recap.values():
            counts["failed"] = counts.pop("failures")
        # The counts also hold the failures that the playbook has cleared.
        stopped = sorted(_stopped_hosts(self.manager))
        private = {"stopped_hosts": stopped, "kept_out": sorted(self._kept_out)}
        report(Report.RECAP, recap=recap, **private, **self._news())
        start_at = context.CLIARGS["start_at_task"]
        if start_at and recap == {} and self.batch and not self.manager._start_at_done:
            error = f'No task is named "{start_at}", so nothing ran. Check `start_at_task`.'
            report(Report.FATAL, reason=Reason.SYNTAX, error=error)

    def _news(self) -> dict[str, Any]:
        return self.progress.news() | {"progress": self._batches.progress or None}

    def _announce(self, task: Any, handler: bool) -> None:
        self._stats.report_news(self.manager._stats)
        fields = self._task_fields(task) | {"handler": handler}
        due, self.due = self.due, []
        if self._foresight and _is_meta(task) and task._uuid not in self._judged_metas:
            self._judged_metas.add(task._uuid)  # Ansible announces it once for each host.
            if hosts := self._foresight.cuts_short(self._play, task, self.batch):
                fields["cut_short"] = hosts
        if due and task.run_once is True:
            fields["hosts"] = due[:1]
        elif due and (handler or not self.is_due_on_all):
            fields["hosts"] = due
        if goes_host_by_host(self._play) and not _is_meta(task):
            self._held_task = fields  # Only the next callback says for which host it is.
        else:
            report(Report.TASK, **fields)

    def _report_result(self, result: Any, status: ResultStatus) -> None:
        task, host, _ = parts = task_result(result)
        started = self._started.pop((host.name, task._uuid), None)
        fields = self._result_fields(result)
        own, turns = _Turn.of(result, status), self._turns.pop((host.name, task._uuid), [])
        _complete(fields["result"], own, turns)
        ran = [each for each in turns if each.status is not ResultStatus.SKIPPED] or [own]
        fields["check_mode"] = all(each.is_dry for each in ran)
        more = {
            "delegated": all(each.delegate for each in ran),
            "delegated_to": sorted({each.delegate for each in turns or [own] if each.delegate}),
            "files": list(dict.fromkeys(each.file for each in ran if each.file)),
            "register": task.register and str(task.register),
            "doubt": self._foresight and self._foresight.doubt(self._play, parts, status),
        }
        fields |= {name: value for name, value in more.items() if value}
        if task.async_val and status is not ResultStatus.SKIPPED:
            fields["async_seconds"] = _seconds(task.async_val)
            fields["connection"] = connection.describe(
                self.manager, self._play, parts, self._scratch
            )
        if self._is_sandboxed and status not in _NO_FAILURES:
            fields["is_local"] = connection.is_local(self.manager, self._play, parts)
        if not context.CLIARGS["check"]:
            self._note_handlers(host.name, task, status, ran)
        duration = round(time.monotonic() - started, 3) if started else 0.0
        report(Report.RESULT, **fields, status=status, duration=duration)

    def _note_handlers(self, host: str, task: Any, status: ResultStatus, ran: list[_Turn]) -> None:
        self._handlers.note_result(host, task, status, self.batch)
        # Also if a later item has failed: Ansible then notifies nothing, though the change stands.
        if any(turn.status is ResultStatus.CHANGED for turn in ran):
            self._handlers.notify(host, self._play, {n for turn in ran for n in turn.notifies})

    def _report_item(self, result: Any, status: ResultStatus) -> None:
        task, host, body = task_result(result)
        self._turns.setdefault((host.name, task._uuid), []).append(_Turn.of(result, status))
        label = self._get_item_label(body)
        report(Report.ITEM, **self._result_fields(result), status=status, item=label)

    def _report_async(self, result: Any, status: AsyncStatus) -> None:
        jid = task_result(result).result.get("ansible_job_id")
        report(Report.ASYNC, **self._result_fields(result), status=status, jid=jid)

    def _result_fields(self, result: Any) -> dict[str, Any]:
        task, host, body = task_result(result)
        return self._task_fields(task) | {"host": host.name, "result": _public(body)}

    def _task_fields(self, task: Any) -> dict[str, Any]:
        return {
            "play": self._play.get_name().strip(),
            "task": task.get_name().strip(),
            "task_id": task._uuid,
            "path": self._project_prefix.sub("", task.get_path()),
            "action": task.action,
            **_written_names(play=self._play, task=task),
        }


def _is_meta(task: Any) -> bool:
    return action_of(task) == "meta"


def _changed_file(task: Any, body: Mapping[str, Any]) -> str | None:
    if not body.get("changed") or "censored" in body:
        return None
    named = (each.get(key) for each in (body, task.args) for key in ("dest", "path"))
    file = next((str(each) for each in named if isinstance(each, str) and "{{" not in each), None)
    if file and file.endswith("/") and str(task.action).endswith(("copy", "template")):
        return file + Path(str(task.args.get("src", ""))).name
    return file


def _stopped_hosts(manager: Any) -> set[str]:
    return {*manager._failed_hosts, *manager._unreachable_hosts}


def _in_check_mode(task: Any) -> bool:
    """A loop or a skipped task still holds its template; the run's mode then stands in."""
    try:
        return bool(boolean(task.check_mode))
    except TypeError:
        return bool(context.CLIARGS["check"])


def _written_names(**named: Any) -> dict[str, dict[str, str]]:
    """Those that are templates, so that masking can tell the playbook's words from a variable's."""
    written = {}
    for field, each in named.items():
        source = getattr(each, "_ds", None)
        if isinstance(source, Mapping) and "{" in (name := str(source.get("name"))):
            written[field] = name
    return {"written_names": written} if written else {}


def _public(result: Mapping[str, Any]) -> dict[str, Any]:
    """Without the keys that Ansible keeps for itself, also in a loop's items."""
    body = {key: value for key, value in result.items() if not str(key).startswith("_ansible_")}
    if body.get("exception") == "(traceback unavailable)":
        del body["exception"]
    if isinstance(items := body.get("results"), list):
        body["results"] = [_public(each) if isinstance(each, dict) else each for each in items]
    return body


def _complete(body: dict[str, Any], own: _Turn, turns: list[_Turn]) -> None:
    """Add what Ansible leaves out: which file a diff is of, and that a loop's item has failed."""
    items = body.get("results")
    is_loop = turns and isinstance(items, list) and len(items) == len(turns)
    for part, turn in zip(body["results"], turns, strict=True) if is_loop else [(body, own)]:
        if not isinstance(part, dict):
            continue
        if is_loop and turn.status is ResultStatus.FAILED:
            part.setdefault("failed", not part.get("unreachable"))
        if turn.file and isinstance(diffs := part.get("diff"), list):
            header = {"before_header": turn.file}
            part["diff"] = [header | each if isinstance(each, dict) else each for each in diffs]


def _success(result: Any) -> ResultStatus:
    return ResultStatus.CHANGED if result.is_changed() else ResultStatus.OK


def _seconds(value: Any) -> int:
    """In a loop the task still holds its template; a day then stands in for the deadline."""
    try:
        return int(value)
    except (TypeError, ValueError):
        return 24 * 60 * 60
