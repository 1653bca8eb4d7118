import codecs
import json
import sys
import uuid
from datetime import datetime
from fnmatch import fnmatchcase
from http.client import HTTPException
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click
from click import option

from webapp.client.config_commands import config
from webapp.client.connection import Refused, Retries, Server, Unreachable, Upload
from webapp.client.downloading import download, kept_files
from webapp.client.following import print_log, printable
from webapp.client.listing import table
from webapp.client.options import with_server
from webapp.client.outcome import Following, what_holds
from webapp.client.previewing import preview
from webapp.client.run_request import request_body

_INTERRUPTED = 130
_RUN_ID = click.IntRange(1)
_files = click.Path().shell_complete
_AFTER = click.Choice(["task", "batch"])
_LISTS = ("hosts", "tasks", "tags")


def _moment(text: str) -> str:
    return datetime.fromisoformat(text).astimezone().isoformat()


_not_before = option(
    "--not-before",
    type=_moment,
    metavar="TIME",
    help="Stay queued until then, such as `2030-01-31 22:00` in this machine's time zone.",
)
_detach = option("-d", "--detach", is_flag=True, help="Print the run's id, and do not wait.")
_comment = option("-m", "--comment", help="It is kept with the run, and in the audit.")


@click.command()
@click.argument("target", required=False, shell_complete=_files, metavar="[PLAYBOOK | PATTERN]")
@option(
    "--tree",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Send this folder as it is, and run in it.",
)
@option("--template", metavar="NAME", help="Launch a saved template.")
@option("-m", "--module-name", "module", help="Run one module. With -a alone, `command`.")
@option("-a", "--args", help="The module's arguments.")
@option("--literal-args", is_flag=True, help="Do not template the arguments.")
@option("--project", metavar="NAME", help="Take the playbook from this project on the server.")
@option("--ref", help="A branch, tag or commit of a git project.")
@option(
    "-i",
    "--inventory",
    shell_complete=_files,
    multiple=True,
    help="A file, `host1,host2`, or a saved inventory.",
)
@option("--inventory-path", "inventory_paths", multiple=True, help="An inventory in the project.")
@option("-l", "--limit", help="Only the hosts that match this pattern.")
@option("-e", "--extra-vars", multiple=True, help="name=value, JSON, YAML or @file.")
@option(
    "--vars-file",
    "vars_files",
    shell_complete=_files,
    multiple=True,
    help="A file of variables that are templated. With --project, it is the project's.",
)
@option("--secret-vars", multiple=True, help="Like -e, but masked everywhere. Prefer @file.")
@option("-t", "--tags", multiple=True, help="Only tasks with these tags.")
@option("--skip-tags", multiple=True, help="No task with these tags.")
@option("--start-at-task", help="Start at the task of this name.")
@option("--force-handlers", is_flag=True, help="Run handlers even on a host that has failed.")
@option("--flush-cache", is_flag=True, help="Clear the hosts' cached facts first.")
@option("--keep-files", multiple=True, metavar="GLOB", help="Keep these, if the run writes them.")
@option("-C", "--check", is_flag=True, help="Change nothing; say what would change.")
@option("-D", "--diff", is_flag=True, help="Show how files change.")
@option("--list-hosts", is_flag=True, help="List the hosts, and run nothing.")
@option("--list-tasks", is_flag=True, help="List the tasks, and run nothing.")
@option("--list-tags", is_flag=True, help="List the tags, and run nothing.")
@option("--syntax-check", is_flag=True, help="Load the playbook, and run nothing.")
@option("--credential", multiple=True, metavar="NAME", help="A saved credential.")
@option("-u", "--user", help="Log in as this user.")
@option(
    "--private-key",
    "--key-file",
    shell_complete=_files,
    metavar="FILE",
    help="Send this key, and log in with it.",
)
@option("-k", "--ask-pass", is_flag=True, help="Ask for the password, or the key's passphrase.")
@option("-c", "--connection", help="Connect in this way, such as `local`.")
@option("-T", "--timeout", "connect_timeout", type=click.IntRange(1), help="Seconds to connect.")
@option("--ssh-common-args", help="Arguments for ssh, scp and sftp.")
@option("--ssh-extra-args", help="Arguments for ssh alone.")
@option("--scp-extra-args", help="Arguments for scp alone.")
@option("--sftp-extra-args", help="Arguments for sftp alone.")
@option("-b", "--become", is_flag=True, help="Run with become.")
@option("--become-user", help="Become this user.")
@option("--become-method", help="Become in this way, such as `su`.")
@option("-K", "--ask-become-pass", is_flag=True, help="Ask for the become password.")
@option(
    "--vault-password-file",
    "--vault-pass-file",
    shell_complete=_files,
    multiple=True,
    help="Send this vault password.",
)
@option("--vault-id", multiple=True, metavar="[ID@]SOURCE", help="A file, a script or `prompt`.")
@option(
    "-J", "--ask-vault-pass", "--ask-vault-password", is_flag=True, help="Ask for a vault password."
)
@option("-f", "--forks", type=click.IntRange(1), help="Hosts at once.")
@option("-v", "--verbose", "verbosity", count=True, help="Say more; -vvv says still more.")
@option("-B", "--background", "async", type=int, help="Run as an async job of so many seconds.")
@option("-P", "--poll", type=int, help="With -B, seconds between looks; 0 does not wait.")
@option(
    "--run-timeout",
    "timeout",
    type=click.FloatRange(0, min_open=True),
    help="Seconds for the whole run.",
)
@option("--pause-after", type=click.Choice(["first_batch", "each_batch"]), help="For a canary.")
@option("--strategy", type=click.Choice(["linear", "free", "mitogen"]))
@option("--exclusive", is_flag=True, help="Never share a host with another exclusive run.")
@option("--queue", help="Run on a node that serves this queue.")
@option("--name", help="A label for the history.")
@_not_before
@_detach
@with_server
def run(server: Server, target: str | None, **flags: Any) -> None:
    """Run something on a server, and show its log.

    Exits with 0 only if the run is successful. Ctrl+C stops the run after its task, and a second
    Ctrl+C at once.

    \b
    playdeck run site.yml -i hosts.ini
    playdeck run --tree . site.yml -i inventories/staging
    playdeck run web -m ping -i production
    playdeck run --template deploy -e release=1.4
    """
    lists = [each for each in _LISTS if flags[f"list_{each}"]]
    only_looks = lists or flags["syntax_check"]
    if flags["syntax_check"] and not lists:
        flags["limit"] = None  # With one that matches no host, Ansible would not load the playbook.
    with request_body(server, target, flags) as body:
        answer = preview(server, body) if only_looks else _launch(server, "/runs", body)
    if not only_looks:
        _see_through(server, answer, flags["detach"])
    elif lists:
        for line in (line for each in lists for line in answer[each]):
            click.echo(printable(line))
    else:
        click.echo(printable(f"playbook: {target or flags['template']}"))


@click.command()
@click.argument("run_id", type=_RUN_ID, metavar="RUN")
@option("-l", "--limit", help="Only these of the dry run's hosts.")
@option("--no-recheck", is_flag=True, help="Do not look again before it starts.")
@_not_before
@_detach
@with_server
def apply(server: Server, run_id: int, no_recheck: bool, detach: bool, **given: Any) -> None:
    """Run a successful dry run for real, and show its log.

    It is refused if anything has changed since. It exits as `run` does.
    """
    started = _launch(
        server, f"/runs/{run_id}/apply", given | {"recheck": False if no_recheck else None}
    )
    _see_through(server, started, detach)


@click.command()
@click.argument("run_id", type=_RUN_ID, metavar="RUN")
@option("--failed", is_flag=True, help="Only the failed hosts, or a pipeline from its failed step.")
@option("--other-hosts", is_flag=True, help="Let it reach hosts that the first run did not.")
@_detach
@with_server
def rerun(server: Server, run_id: int, failed: bool, other_hosts: bool, detach: bool) -> None:
    """Run a past run again, and show its log. It exits as `run` does."""
    changes = {"only": "failed" if failed else None} | (
        {"other_hosts": True} if other_hosts else {}
    )
    started = _launch(server, f"/runs/{run_id}/rerun", changes)
    _see_through(server, started, detach)


@click.command()
@click.argument("run_id", type=_RUN_ID, metavar="RUN")
@_comment
@with_server
def approve(server: Server, run_id: int, comment: str | None) -> None:
    """Let a run that waits for approval start."""
    approved = server.call(f"/runs/{run_id}/approve", {"comment": comment})
    held = what_holds(approved)
    click.echo(f"run {run_id} is approved{f', and {held}' if held else ''}")


@click.command()
@click.argument("run_id", type=_RUN_ID, metavar="RUN")
@_comment
@with_server
def reject(server: Server, run_id: int, comment: str | None) -> None:
    """End a run that waits for approval."""
    server.call(f"/runs/{run_id}/reject", {"comment": comment})
    click.echo(f"run {run_id} is rejected")


@click.command()
@click.argument("run_id", type=_RUN_ID, metavar="RUN")
@option("-f", "--follow", "to_the_end", is_flag=True, help="Go on to the end; exit as `run` does.")
@with_server
def logs(server: Server, run_id: int, to_the_end: bool) -> None:
    """Show the log of a run on a server."""
    if to_the_end:
        try:
            Following(server, run_id).to_the_end(may_have_apply=True)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
    with server.open(f"/runs/{run_id}/log?color=true") as response:
        try:
            for line in codecs.iterdecode(response, "utf-8", "replace"):
                print_log(line)
        except BrokenPipeError:
            raise  # The reader has left, as `head` does. click ends quietly.
        except (OSError, HTTPException) as error:
            raise server.lost(error) from None


@click.command()
@click.argument("run_id", type=_RUN_ID, metavar="RUN")
@click.argument("name", required=False)
@option("--host", help="Those that were set for this host.")
@with_server
def outputs(server: Server, run_id: int, name: str | None, host: str | None) -> None:
    """Print a run's outputs as JSON, or the value of one."""
    shown = server.call(f"/runs/{run_id}")
    if left_out := shown["outputs_left_out"]:
        click.echo(printable(f"too large to keep: {', '.join(left_out)}"), err=True)
    found = shown["host_outputs"].get(host, {}) if host else shown["outputs"]
    if name and name not in found:
        known = ", ".join(found) or "none"
        raise Refused(printable(f"Run {run_id} has no output {name}. It has {known}."))
    value = found[name] if name else found
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    click.echo("\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text)


@click.command()
@click.argument("run_id", type=_RUN_ID, metavar="RUN")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@option(
    "--to",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Download them into this folder.",
)
@with_server
def files(server: Server, run_id: int, patterns: tuple[str, ...], folder: Path | None) -> None:
    """List the files that are kept with a run, or download them."""
    kept = kept_files(server, run_id)
    chosen: dict[str, Any] = {}
    for pattern in patterns:
        found = {k: v for k, v in kept.items() if k == pattern or fnmatchcase(k, pattern)}
        if not found:
            raise Refused(f"Run {run_id} has no file that matches {pattern}.")
        chosen |= found
    # One that is refused must not keep the others from being saved.
    for file in sorted((chosen or kept).values(), key=lambda each: bool(each.get("withheld"))):
        shown = download(server, file, folder) if folder else file["path"]
        note = "  (for editors only)" if file.get("withheld") else ""
        click.echo(printable(f"{file['size']:>10}  {shown}{note}"))


@click.command()
@option("-n", "--count", type=click.IntRange(1), default=20, help="How many. By default, 20.")
@option("--status", help="Only with one of these statuses, joined by commas.")
@option("--template", help="Only runs of this template.")
@option("--environment", help="Only runs in this environment.")
@option("--host", help="Only runs on this host.")
@option("--user", help="Only this user's runs.")
@option("--parent", type=_RUN_ID, metavar="RUN", help="Only the steps of this pipeline.")
@option("--top-level", is_flag=True, help="Leave out the steps of pipelines.")
@option("--json", "as_json", is_flag=True, help="Print each run as a line of JSON.")
@with_server
def ls(server: Server, count: int, as_json: bool, **filters: Any) -> None:
    """List the runs on a server, newest first."""
    query = {name: value for name, value in filters.items() if value}
    path = f"/runs?{urlencode(query | {'per_page': min(count, 1000), 'brief': not as_json})}"
    runs = list(islice(server.items(path), count))
    for line in map(json.dumps, runs) if as_json else table(runs):
        click.echo(line)


@click.command()
@click.argument("run_ids", type=_RUN_ID, nargs=-1, required=True, metavar="RUN...")
@option("--after", type=_AFTER, help="Let it finish this first.")
@with_server
def cancel(server: Server, run_ids: tuple[int, ...], after: str | None) -> None:
    """Stop runs on a server."""
    refusals = []
    for run_id in run_ids:
        try:
            server.call(f"/runs/{run_id}/cancel", {"after": after})
            click.echo(f"run {run_id} is being canceled")
        except Refused as refusal:
            refusals.append(refusal.message)
    if refusals:
        raise Refused(" ".join(refusals))


@click.command()
@click.argument("run_id", type=_RUN_ID, metavar="RUN")
@option("--after", type=_AFTER, default="task", help="Let it finish this first. By default, task.")
@with_server
def pause(server: Server, run_id: int, after: str) -> None:
    """Have a run wait until it is resumed."""
    server.call(f"/runs/{run_id}/pause", {"after": after})
    click.echo(f"run {run_id} will pause after its {after}")


@click.command()
@click.argument("run_id", type=_RUN_ID, metavar="RUN")
@with_server
def resume(server: Server, run_id: int) -> None:
    """Go on after a pause, or take back a pause or a cancel that is still to come."""
    server.call(f"/runs/{run_id}/resume", {})
    click.echo(f"run {run_id} goes on")


def _launch(server: Server, path: str, request: dict[str, Any] | Upload) -> Any:
    """The key makes it safe to send the request again when the answer was lost."""
    key = {"Idempotency-Key": str(uuid.uuid4())}
    retries = Retries(server.reconnect_seconds)
    was_sent = False
    while True:
        try:
            return server.call(path, request, key)
        except Unreachable as trouble:
            # With nothing there from the start, the address is more likely wrong than restarting.
            if trouble.is_absent and not was_sent:
                raise
            was_sent = True
            retries.wait(trouble)


def _see_through(server: Server, started: dict[str, Any], detach: bool) -> None:
    # A repeated launch may get its dry run back after that has ended.
    goes_first = any(map(started.get, ("apply_pending", "applied_in", "apply_refusal")))
    following = Following(server, started["id"], may_answer=True)
    if detach:
        click.echo(started["id"])
        if goes_first:
            following.say_dry_run_first(started)
        return
    try:
        following.announce(started)
        if goes_first:
            following.say_dry_run_first(started)
        following.to_the_end(may_have_apply=goes_first)
    except (KeyboardInterrupt, click.Abort):
        following.stop(may_have_apply=goes_first)
        sys.exit(_INTERRUPTED)
    except Unreachable as trouble:
        hint = f"The run goes on: playdeck logs -f {following.run_id}"
        raise Unreachable(f"{trouble.message} {hint}") from None


commands = [
    run,
    rerun,
    apply,
    approve,
    reject,
    logs,
    outputs,
    files,
    ls,
    cancel,
    pause,
    resume,
    config,
]
