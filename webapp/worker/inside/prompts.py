"""Sending Ansible's questions to the worker instead of waiting at a terminal."""

import inspect
import socket
import threading
import time
from typing import Any

from ansible.plugins.strategy import Debugger
from ansible.utils.display import Display

from webapp.rundir.spawning import receive_message
from webapp.worker.inside import terminal
from webapp.worker.inside.hooks import around
from webapp.worker.reports import Report


def install(worker: socket.socket) -> None:
    one_at_a_time = threading.Lock()

    def ask(question: str, private: bool = False) -> str:
        shown = question.replace(", Ctrl+C to interrupt", "").strip()
        with one_at_a_time:
            terminal.report(Report.PROMPT, question=shown, secret=private, text=f"{shown} ")
            answer: str = receive_message(worker)[0]
        return answer

    Display.prompt = staticmethod(ask)

    @around(Display, "do_var_prompt")
    def do_var_prompt(original: Any, *arguments: Any, **keywords: Any) -> Any:
        call = inspect.signature(original).bind(*arguments, **keywords)
        # Ansible would trust the answer as a template, and so run its lookups on the server.
        call.arguments["unsafe"] = True
        return original(*call.args, **call.kwargs)

    @around(Display, "prompt_until")
    def prompt_until(
        original: Any,
        display: Any,
        msg: str,
        private: bool = False,
        seconds: int | None = None,
        **keywords: Any,
    ) -> Any:
        if display._final_q:  # A fork, which passes the question to the main process.
            return original(display, msg, private, seconds, **keywords)
        if seconds is None:
            return ask(msg, private).encode()
        time.sleep(seconds)
        return b""

    @around(Debugger, "cmdloop")
    def skip_debugger(_original: Any, debugger: Any) -> None:
        Display().warning("The task debugger needs a terminal, so the run goes on without it.")
        debugger.do_continue("")
