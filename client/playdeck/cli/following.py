"""Printing a run's log as it grows, across dropped connections."""

import os
import sys
from typing import Any

import click

from playdeck.client import Client
from playdeck.connection import Retries
from playdeck.errors import Refused, Unreachable
from playdeck.runs import Run

Event = dict[str, Any]

_CONFLICT = 409


def follow(server: Client, run_id: int, may_answer: bool, with_log: bool) -> Event:
    """Print the log, and return the `end` event."""
    for event in run_of(server, run_id).events():
        if with_log or event["type"] == "prompt":
            print_log(event["text"])
        if event["type"] == "prompt" and may_answer:
            _answer(server, run_id, event)
        elif event["type"] == "status" and event["reason"] == "paused":
            click.echo(f"To go on: playdeck resume {run_id}", err=True)
        elif event["type"] == "step" and event["status"] == "waiting":
            _attend(server, event["step"], event["run_id"], may_answer)
    return event


def read_run(server: Client, run_id: int) -> dict[str, Any]:
    return dict(server.call_patiently(f"/runs/{run_id}"))


def run_of(server: Client, run_id: int) -> Run:
    """To act on, without reading it first."""
    return Run(server, {"id": run_id})


def _attend(server: Client, step: str, run_id: int, may_answer: bool) -> None:
    """Say where a pipeline's step waits, and pass on its questions."""
    run = read_run(server, run_id)
    if run["status"] != "waiting":
        return
    what = {"prompt": "an answer", "paused": "someone to resume it"}.get(run["reason"], "approval")
    click.echo(printable(f"step {step} waits for {what}: {server.url}/runs/{run_id}"), err=True)
    if may_answer and sys.stdin.isatty() and (prompt := run["prompt"]):
        click.echo(printable(prompt["text"].strip()), err=True)
        _answer(server, run_id, prompt)


def print_log(text: str) -> None:
    click.echo(text, nl=False, color=wants_colour())


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def verdict(run_id: int, run: dict[str, Any]) -> str:
    why = f" ({run['reason']})" if run["reason"] else ""
    message = f": {run['message']}" if run["message"] else ""
    return printable(f"run {run_id}: {run['status']}{why}{message}")


def printable(text: str) -> str:
    """One line, with nothing in it that a terminal would obey."""
    return "".join(each if each.isprintable() else " " for each in text)


def ask_for_answer(prompt: Event) -> str:
    hidden = prompt["secret"]
    return str(
        click.prompt("", "", hide_input=hidden, prompt_suffix="", show_default=False, err=True)
    )


def _answer(server: Client, run_id: int, prompt: Event) -> None:
    if not sys.stdin.isatty():
        click.echo(f"\nThe run waits for an answer at {server.url}/runs/{run_id}", err=True)
        return
    answer = ask_for_answer(prompt)
    retries = Retries(server)
    while True:
        try:
            server.call(f"/runs/{run_id}/answer", {"id": prompt["id"], "answer": answer})
        except Unreachable as trouble:
            retries.wait(trouble)
            continue
        except Refused as refusal:
            if refusal.status != _CONFLICT:  # Else someone has answered it already.
                click.echo(f"{refusal.message} Answer at {server.url}/runs/{run_id}", err=True)
        return
