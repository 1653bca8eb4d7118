"""Printing a run's log as it grows, across dropped connections."""

import json
import os
import sys
import time
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any

import click

from webapp.client.connection import Refused, Retries, Server, Unreachable

Event = dict[str, Any]

_SILENT_SECONDS = 45  # The server sends a heartbeat at least every 15.
_CONFLICT = 409
_POLL_SECONDS = 0.3


def events(server: Server, run_id: int) -> Iterator[Event]:
    """Every event, once and in order, up to `end`."""
    retries = Retries(server.reconnect_seconds)
    seq = 0
    while True:
        try:
            for line in _lines(server, run_id, seq):
                retries.renew()
                # A line that the connection cut short comes again.
                if line.startswith(b"data: ") and line.endswith(b"\n"):
                    event = json.loads(line[6:])
                    seq = event["seq"]
                    yield event
                    if event["type"] == "end":
                        return
            raise Unreachable("The connection was closed before the run's end.")
        except Unreachable as trouble:
            retries.wait(trouble)


def follow(server: Server, run_id: int, may_answer: bool = False) -> Event:
    """Print the log, and return the `end` event."""
    for event in events(server, run_id):
        print_log(event["text"])
        if event["type"] == "prompt" and may_answer:
            _answer(server, run_id, event)
        elif event["type"] == "status" and event["reason"] == "paused":
            click.echo(f"To go on: playdeck resume {run_id}", err=True)
        elif event["type"] == "step" and event["status"] == "waiting":
            _attend(server, event["step"], event["run_id"], may_answer)
    return event


def read_run(server: Server, run_id: int) -> dict[str, Any]:
    retries = Retries(server.reconnect_seconds)
    while True:
        try:
            return dict(server.call(f"/runs/{run_id}"))
        except Unreachable as trouble:
            retries.wait(trouble)


def _attend(server: Server, step: str, run_id: int, may_answer: bool) -> None:
    """Say where a pipeline's step waits, and pass on its questions."""
    run = read_run(server, run_id)
    if run["status"] != "waiting":
        return
    what = {"prompt": "an answer", "paused": "someone to resume it"}.get(run["reason"], "approval")
    click.echo(printable(f"step {step} waits for {what}: {server.url}/runs/{run_id}"), err=True)
    # The pipeline tells nothing of a question that follows another at once.
    while may_answer and sys.stdin.isatty() and (prompt := run["prompt"]):
        click.echo(printable(prompt["text"].strip()), err=True)
        if not _answer(server, run_id, prompt):
            return
        while (run := read_run(server, run_id))["prompt"] == prompt:
            time.sleep(_POLL_SECONDS)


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


def _lines(server: Server, run_id: int, after: int) -> Iterator[bytes]:
    with server.open(f"/runs/{run_id}/stream?after={after}", timeout=_SILENT_SECONDS) as response:
        if response.headers.get_content_type() != "text/event-stream":
            raise Refused(f"{server.url} does not answer as playdeck does.")
        try:
            yield from response
        except (OSError, HTTPException) as error:
            raise server.lost(error) from None


def _answer(server: Server, run_id: int, prompt: Event) -> bool:
    """Return whether the question has its answer now."""
    if not sys.stdin.isatty():
        click.echo(f"\nThe run waits for an answer at {server.url}/runs/{run_id}", err=True)
        return False
    answer = click.prompt(
        "", default="", show_default=False, prompt_suffix="", hide_input=prompt["secret"], err=True
    )
    retries = Retries(server.reconnect_seconds)
    while True:
        try:
            server.call(f"/runs/{run_id}/answer", {"id": prompt["id"], "answer": answer})
        except Unreachable as trouble:
            retries.wait(trouble)
            continue
        except Refused as refusal:
            if refusal.status != _CONFLICT:  # Else someone has answered it already.
                click.echo(f"{refusal.message} Answer at {server.url}/runs/{run_id}", err=True)
                return False
        return True
