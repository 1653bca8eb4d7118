"""The commands that start a run, or fetch what one has left."""

import codecs
import json
import sys
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import click
from click import option

from playdeck.cli.downloading import download, kept_files
from playdeck.cli.following import print_log, printable, run_of
from playdeck.cli.options import run_argument, with_server
from playdeck.cli.outcome import Following, Reports
from playdeck.cli.previewing import preview, task_lines
from playdeck.cli.run_request import request_body
from playdeck.client import Client
from playdeck.errors import Refused, Unreachable

_INTERRUPTED = 130
_files = click.Path().shell_complete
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
@option("--group", is_flag=True, help="In place of the log, each distinct output once.")
@option(
    "--summary",
    type=click.File("w", encoding="utf-8", lazy=True),
    metavar="FILE",
    help="Write a report in Markdown there.",
)
@option("--exit-code", is_flag=True, help="Exit with 5 if it changed something, or would.")
@option("--name", help="A label for the history.")
@_not_before
@_detach
@with_server
def run(server: Client, target: str | None, **flags: Any) -> None:
    """Run something on a server, and show its log.

    Exits with 0 only if the run is successful. Ctrl+C stops the run after its task, and a second
    Ctrl+C at once.

    \b
    playdeck run site.yml -i hosts.ini
    playdeck run --tree . site.yml -i inventories/staging
    playdeck run web -m ping -i production
    playdeck run --template deploy -e release=1.4
    """
    wanted = Reports(*(flags[name] for name in Reports._fields))
    if flags["detach"] and any(wanted):
        raise click.UsageError(
            "--group, --summary and --exit-code wait for the end. Drop --detach."
        )
    lists = [each for each in _LISTS if flags[f"list_{each}"]]
    only_looks = lists or flags["syntax_check"]
    if flags["syntax_check"] and not lists:
        flags["limit"] = None  # With one that matches no host, Ansible would not load the playbook.
    with request_body(server, target, flags) as body:
        if wanted.summary:
            _open(wanted.summary)  # Not earlier, or a tree would have it.
        answer = preview(server, body) if only_looks else server.launch("/runs", body)
    if not only_looks:
        _see_through(server, answer, flags["detach"], wanted)
    elif lists:
        for each in lists:
            for line in task_lines(answer) if each == "tasks" else map(printable, answer[each]):
                click.echo(line)
    else:
        click.echo(printable(f"playbook: {target or flags['template']}"))


def _open(lazy_file: Any) -> None:
    try:
        lazy_file.open()
    except click.FileError as error:
        raise click.UsageError(error.format_message()) from None


@click.command()
@run_argument
@option("-l", "--limit", help="Only these of the dry run's hosts.")
@option("--no-recheck", is_flag=True, help="Do not look again before it starts.")
@_not_before
@_detach
@with_server
def apply(server: Client, run_id: int, no_recheck: bool, detach: bool, **given: Any) -> None:
    """Run a successful dry run for real, and show its log.

    It is refused if anything has changed since. It exits as `run` does.
    """
    started = run_of(server, run_id).apply(**given, recheck=False if no_recheck else None)
    _see_through(server, started, detach)


@click.command()
@run_argument
@option("--failed", is_flag=True, help="Only the failed hosts, or a pipeline from its failed step.")
@option("--other-hosts", is_flag=True, help="Let it reach hosts that the first run did not.")
@_detach
@with_server
def rerun(server: Client, run_id: int, failed: bool, other_hosts: bool, detach: bool) -> None:
    """Run a past run again, and show its log. It exits as `run` does."""
    changes = {"only": "failed" if failed else None, "other_hosts": other_hosts or None}
    started = run_of(server, run_id).rerun(**changes)
    _see_through(server, started, detach)


@click.command()
@run_argument
@option("-f", "--follow", "to_the_end", is_flag=True, help="Go on to the end; exit as `run` does.")
@with_server
def logs(server: Client, run_id: int, to_the_end: bool) -> None:
    """Show the log of a run on a server."""
    if to_the_end:
        try:
            Following(server, run_id).to_the_end(may_have_apply=True)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
    with server.open(f"/runs/{run_id}/log?color=true") as response:
        for line in codecs.iterdecode(response, "utf-8", "replace"):
            print_log(line)


@click.command()
@run_argument
@click.argument("name", required=False)
@option("--host", help="Those that were set for this host.")
@with_server
def outputs(server: Client, run_id: int, name: str | None, host: str | None) -> None:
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
@run_argument
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@option(
    "--to",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Download them into this folder.",
)
@with_server
def files(server: Client, run_id: int, patterns: tuple[str, ...], folder: Path | None) -> None:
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


def _see_through(server: Client, started: dict[str, Any], detach: bool, *wanted: Reports) -> None:
    # A repeated launch may get its dry run back after that has ended.
    goes_first = any(map(started.get, ("apply_pending", "applied_in", "apply_refusal")))
    following = Following(server, started["id"], True, *wanted)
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


commands = [run, rerun, apply, logs, outputs, files]
