"""A run as JUnit XML: a suite for each host, and a case for each result."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from xml.sax.saxutils import escape, quoteattr

import sqlalchemy as sa
from flask import Flask

from webapp.core.storage.database import db
from webapp.core.storage.sight import context_seeing
from webapp.history.summary import summary_of
from webapp.rundir.vocabulary import Reason, ResultStatus, Status
from webapp.runs.chunks import LineReader
from webapp.runs.diffs import shortened
from webapp.runs.models import Kind, Result, Run
from webapp.runs.results import ResultOut, read_result
from webapp.runs.steps import steps_of

_ELEMENTS = {
    ResultStatus.FAILED: "failure",
    ResultStatus.UNREACHABLE: "error",
    ResultStatus.SKIPPED: "skipped",
}
# Even as a character reference, one of these makes the whole file unreadable.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LONGEST_OUTPUT = 200_000
_LONGEST_MESSAGE = 300


def junit_xml(app: Flask, run: Run) -> Iterator[str]:
    """Call it within the request, which knows the steps that the reader may see."""
    if run.kind is not Kind.PIPELINE:
        return _report(app, run, {run.id: ""})
    steps = steps_of(run.id)
    return _report(app, run, {step.run_id: f"{step.name}." for step in steps if step.run_id})


def _report(app: Flask, run: Run, prefixes: dict[int, str]) -> Iterator[str]:
    """`prefixes` has the runs whose results it holds, each with what comes before its hosts."""
    mine = sa.select(Result.run_id, Result.host, Result.seq, Result.status, Result.duration)
    with context_seeing(app, None):
        rows = sorted(db.session.execute(mine.where(Result.run_id.in_(prefixes))))
    trouble = _trouble(run, {row.status for row in rows})
    statuses = [row.status for row in rows]
    if trouble:
        statuses.append(ResultStatus.UNREACHABLE)  # Its case counts as an error.
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f"<testsuites{_totals(run.name, statuses, sum(row.duration for row in rows))}>\n"
    for run_id, of_run in groupby(rows, key=lambda row: row.run_id):
        reader, prefix = LineReader(run_id, app), prefixes[run_id]
        for host, of_host in groupby(of_run, key=lambda row: row.host):
            _, _, numbers, verdicts, seconds = zip(*of_host, strict=True)
            yield f"<testsuite{_totals(prefix + host, list(verdicts), sum(seconds))}>\n"
            times: Counter[str] = Counter()
            for seq in numbers:
                result = read_result(reader, seq)
                times[result.task] += 1
                yield _case(result, times[result.task], prefix)
            yield "</testsuite>\n"
    if trouble:
        yield (
            f"<testsuite{_totals('playdeck', [ResultStatus.UNREACHABLE], 0)}>\n"
            f"<testcase{_attributes(classname='playdeck', name=run.name)}>"
            f"<error{_attributes(type=run.status, message=trouble)}/></testcase>\n</testsuite>\n"
        )
    yield "</testsuites>\n"


def _trouble(run: Run, statuses: set[ResultStatus]) -> str | None:
    """What went wrong that no result shows. Without it, CI would pass a run that never ran."""
    by_hosts = run.reason in (Reason.HOSTS_FAILED, Reason.HOSTS_UNREACHABLE)
    is_shown = by_hosts and statuses & {ResultStatus.FAILED, ResultStatus.UNREACHABLE}
    if run.status is Status.SUCCESSFUL or is_shown:
        return None
    if not run.status.ended:
        return f"Run {run.id} has not ended: it is {run.status}."
    return run.message or f"Run {run.id} ended as {run.status}."


def _case(result: ResultOut, turn: int, prefix: str) -> str:
    # CI systems keep only one of several cases with the same name.
    name = result.task if turn == 1 else f"{result.task} ({turn})"
    # Jenkins would split the host's name at its last dot, into a package and a class.
    classname = prefix + result.host.replace(".", "_")
    head = _attributes(classname=classname, name=name, time=f"{result.duration:.3f}")
    output = shortened(summary_of(result.result), _LONGEST_OUTPUT)
    text = escape(_NOT_XML.sub("\ufffd", output))
    if element := _ELEMENTS.get(result.status):
        message = output.partition("\n")[0][:_LONGEST_MESSAGE]
        body = f"<{element}{_attributes(message=message)}>{text}</{element}>"
    else:
        body = f"<system-out>{text}</system-out>" if text else ""
    return f"<testcase{head}>{body}</testcase>\n"


def _totals(name: str, statuses: list[ResultStatus], seconds: float) -> str:
    return _attributes(
        name=name,
        tests=len(statuses),
        failures=statuses.count(ResultStatus.FAILED),
        errors=statuses.count(ResultStatus.UNREACHABLE),
        skipped=statuses.count(ResultStatus.SKIPPED),
        time=f"{seconds:.3f}",
    )


def _attributes(**values: object) -> str:
    cleaned = {name: _NOT_XML.sub("\ufffd", str(value)) for name, value in values.items()}
    return "".join(f" {name}={quoteattr(value)}" for name, value in cleaned.items())
