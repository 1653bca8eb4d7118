"""Sending Ansible's questions to the worker instead of waiting at a terminal."""

import socket
import threading
import time
from typing import Any

from ansible.utils.display import Display

from webapp.common.sockets import receive_message
from webapp.worker.inside import hooks, implicit_host, reporting
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around, by_name
from webapp.worker.inside.versions import may_be_templated
from webapp.worker.reports import Report

_MISMATCH = "The two answers did not match. Give both again."


def install(worker: socket.socket) -> None:
    one_at_a_time = threading.Lock()
    asked_for_variable = 0

    def ask(call: dict[str, Any], note: str | None = None, **more: bool) -> str:
        hooks.check()
        shown = call["msg"].replace(", Ctrl+C to interrupt", "").strip()
        with one_at_a_time:
            asked = {"question": shown, "secret": call["private"], "note": note}
            reporting.report(Report.PROMPT, **asked, **more, text=f"{shown} ")
            answer: str = receive_message(worker)[0]
        implicit_host.note_answer(answer)
        return answer

    @around(Change.PROMPTS)
    def prompt(original: Any, *arguments: Any, **keywords: Any) -> str:
        nonlocal asked_for_variable
        asked_for_variable += 1
        # With `confirm`, Ansible asks in pairs until the two answers are the same.
        begins_again = asked_for_variable > 1 and asked_for_variable % 2 == 1
        call = by_name(original, *arguments, **keywords).arguments
        return ask(call, _MISMATCH if begins_again else None)

    @around(Change.LITERAL_ANSWERS)
    def do_var_prompt(original: Any, *arguments: Any, **keywords: Any) -> Any:
        nonlocal asked_for_variable
        call = by_name(original, *arguments, **keywords)
        call.arguments["unsafe"] = True
        answer = original(*call.args, **call.kwargs)
        asked_for_variable = 0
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
            return ask(call, pause=True).encode()
        if call["msg"]:
            display.display(call["msg"])
        time.sleep(call["seconds"])
        return b""

    @around(Change.NO_DEBUGGER)
    def skip_debugger(_original: Any, debugger: Any) -> None:
        Display().warning("The task debugger needs a terminal, so the run goes on without it.")
        debugger.do_continue("")
