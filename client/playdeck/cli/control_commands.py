"""The commands that act on a run which has not ended."""

import json
import sys

import click
from click import option

from playdeck.cli.following import ask_for_answer, printable, run_of
from playdeck.cli.options import RUN_ID, json_option, run_argument, with_server
from playdeck.cli.outcome import what_holds
from playdeck.client import Client
from playdeck.errors import Refused
from playdeck.runs import After, Run

_AFTER = click.Choice(["task", "batch"])
_comment = option("-m", "--comment", help="It is kept with the run, and in the audit.")


@click.command()
@run_argument
@_comment
@with_server
def approve(server: Client, run_id: int, comment: str | None) -> None:
    """Let a run that waits for approval start."""
    held = what_holds(run_of(server, run_id).approve(comment))
    click.echo(f"run {run_id} is approved{f', and {held}' if held else ''}")


@click.command()
@run_argument
@_comment
@with_server
def reject(server: Client, run_id: int, comment: str | None) -> None:
    """End a run that waits for approval."""
    run_of(server, run_id).reject(comment)
    click.echo(f"run {run_id} is rejected")


@click.command()
@click.argument("run_ids", type=RUN_ID, nargs=-1, required=True, metavar="RUN...")
@option("--after", type=_AFTER, help="Let it finish this first.")
@with_server
def cancel(server: Client, run_ids: tuple[int, ...], after: After | None) -> None:
    """Stop runs on a server."""
    refusals = []
    for run_id in run_ids:
        try:
            run_of(server, run_id).cancel(after)
            click.echo(f"run {run_id} is being canceled")
        except Refused as refusal:
            refusals.append(refusal.message)
    if refusals:
        raise Refused(" ".join(refusals))


@click.command()
@run_argument
@option("--after", type=_AFTER, default="task", help="Let it finish this first. By default, task.")
@json_option
@with_server
def pause(server: Client, run_id: int, after: After, as_json: bool) -> None:
    """Have a run wait until it is resumed."""
    _tell(run_of(server, run_id).pause(after), as_json, f"will pause after its {after}")


@click.command()
@run_argument
@json_option
@with_server
def resume(server: Client, run_id: int, as_json: bool) -> None:
    """Go on after a pause, or take back a pause or a cancel that is still to come."""
    _tell(run_of(server, run_id).resume(), as_json, "goes on")


@click.command()
@run_argument
@click.argument("text", required=False)
@json_option
@with_server
def answer(server: Client, run_id: int, text: str | None, as_json: bool) -> None:
    """Answer the prompt at which a run waits.

    Without TEXT, it asks you, or reads a line from standard input. Give a secret that way.
    """
    run = server.get(run_id)
    if not run.prompt:
        raise Refused(f"Run {run_id} is not waiting at a prompt.")
    if text is None and sys.stdin.isatty():
        click.echo(printable(run.prompt["text"].strip()), err=True)
        text = ask_for_answer(run.prompt)
    elif text is None:
        if not (line := sys.stdin.readline()):
            raise click.UsageError("Give the answer as TEXT, or on standard input.")
        text = line.rstrip("\r\n")
    _tell(run.answer(text), as_json, "has its answer")


def _tell(run: Run, as_json: bool, words: str) -> None:
    click.echo(json.dumps(run) if as_json else f"run {run.id} {words}")


commands = [approve, reject, cancel, pause, resume, answer]
