"""Sending Ansible's questions to the worker instead of waiting at a terminal."""

import socket
import threading
import time
from typing import Any

from ansible.utils.display import Display

from webapp.common.sockets import receive_message
from webapp.worker.inside import hooks, implicit_host, terminal
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name
from webapp.worker.inside.versions import may_be_templated
from webapp.worker.reports import Report


def install(worker: socket.socket) -> None:
    one_at_a_time = threading.Lock()

    def ask(call: dict[str, Any]) -> str:
        hooks.check()
        shown = call["msg"].replace(", Ctrl+C to interrupt", "").strip()
        with one_at_a_time:
            terminal.report(Report.PROMPT, question=shown, secret=call["private"], text=f"{shown} ")
            answer: str = receive_message(worker)[0]
        implicit_host.note_answer(answer)
        return answer

    @around(Change.PROMPTS)
    def prompt(original: Any, *arguments: Any, **keywords: Any) -> str:
        return ask(by_name(original, *arguments, **keywords).arguments)

    @around(Change.LITERAL_ANSWERS)
    def do_var_prompt(original: Any, *arguments: Any, **keywords: Any) -> Any:
        call = by_name(original, *arguments, **keywords)
        call.arguments["unsafe"] = True
        answer = original(*call.args, **call.kwargs)
        name, default = call.arguments["varname"], call.arguments["default"]
        if answer != default and may_be_templated(answer):
            raise hooks.CannotTakeEffect(Change.LITERAL_ANSWERS, "Ansible still trusts the answer")
        implicit_host.note_prompted_variable(name, answer, default)
        return answer

    @around(Change.PAUSES)
    def prompt_until(original: Any, display: Any, *arguments: Any, **keywords: Any) -> Any:
        if display._final_q:  # A fork, which passes the question to the main process.
            return original(display, *arguments, **keywords)
        call = by_name(original, display, *arguments, **keywords).arguments
        if call["seconds"] is None:
            return ask(call).encode()
        time.sleep(call["seconds"])
        return b""

    @around(Change.NO_DEBUGGER)
    def skip_debugger(_original: Any, debugger: Any) -> None:
        Display().warning("The task debugger needs a terminal, so the run goes on without it.")
        debugger.do_continue("")
