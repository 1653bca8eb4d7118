"""`playdeck run --group`: each task's distinct outputs, once, with their hosts."""

import json
from collections import defaultdict
from typing import Any

import click

from playdeck.cli.following import printable
from playdeck.runs import Run

_MOST_NAMED = 10
_NOT_TELLING = ("invocation", "changed", "failed", "ansible_facts", "exception", "warnings")


def print_groups(run: Run) -> None:
    if run.refresh().kind == "pipeline":
        click.echo(run.log(), nl=False)
    tasks: dict[tuple[str, str], dict[tuple[str, str], list[str]]] = defaultdict(dict)
    for each in run.results(per_page=1000):
        if each.status != "skipped":
            said = each.status, _output(each.result)
            tasks[each.path, each.task].setdefault(said, []).append(each.host)
    for (_, task), groups in tasks.items():
        click.echo(printable(f"TASK [{task}]"))
        for (status, text), hosts in sorted(groups.items(), key=lambda group: -len(group[1])):
            # The odd ones are all named, since they are what one looks for.
            named = sorted(hosts)[: _MOST_NAMED if 2 * len(hosts) > len(run.recap) else None]
            more = f" and {len(hosts) - len(named)} more" if hosts[len(named) :] else ""
            click.echo(printable(f"{status} on {len(hosts)}: {', '.join(named)}{more}"))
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
