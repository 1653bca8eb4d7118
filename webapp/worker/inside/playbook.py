"""Running ansible-playbook in this process, and naming the cause if it cannot go on."""

import atexit
import multiprocessing.shared_memory
import re
import socket
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.cli.playbook import PlaybookCLI
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.utils.display import Display

from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.terminal import without_colours
from webapp.rundir.vocabulary import Reason
from webapp.worker.inside import (
    caches,
    implicit_host,
    logins,
    narrowing,
    passwords,
    preview,
    prompts,
    reporter,
    strategy,
    terminal,
    vault,
)
from webapp.worker.inside.hooks import around
from webapp.worker.reports import Report
from webapp.worker.scratch import Scratch

_VAULT_TROUBLE = ("Decryption failed", "no vault secrets", "vault password file")


class _BadInventory(AnsibleError):
    pass


def run_playbook(
    arguments: list[str], job: Job, directory: RunDir, scratch: Scratch, worker: socket.socket
) -> int:
    # Ansible looks beside this path for the helper that gives ssh its password.
    sys.argv = [str(Path(sysconfig.get_path("scripts")) / "ansible-playbook"), *arguments]
    sys.argv += vault.write_files(job, directory)
    _name_shared_memory(scratch)
    _explain_bad_inventories()
    if job.cache_dir:
        caches.install(Path(job.cache_dir))
    logins.install(job, scratch)
    passwords.install()
    prompts.install(worker)
    reporter.install(directory, scratch, job.project.folder if job.project else None)
    if job.strategy:
        strategy.install(job.strategy)
    if job.second_limit:
        narrowing.install(job.second_limit)
    if job.guard_localhost:
        implicit_host.install()
    if job.preview:
        sys.argv += preview.install()
    try:
        rc = int(PlaybookCLI(sys.argv).run())
    except AnsibleError as error:
        Display().error(error)
        message = _describe(error).replace(f"{directory.project}/", "")
        message = message.replace(f"{directory.path}/", "")
        terminal.report(Report.FATAL, reason=_reason(error, message), error=message)
        rc = int(error._exit_code)
    except SystemExit as refusal:
        terminal.report(Report.FATAL, reason=Reason.SYNTAX, error=terminal.last_output())
        rc = refusal.code if isinstance(refusal.code, int) else 1
    except Exception as error:
        Display().display(traceback.format_exc(), stderr=True)
        terminal.report(Report.FATAL, reason=Reason.INTERNAL, error=f"Ansible crashed: {error!r}")
        rc = 250
    atexit._run_exitfuncs()
    return rc


def _name_shared_memory(scratch: Scratch) -> None:
    prefix = f"/{scratch.shared_memory_prefix}"
    vars(multiprocessing.shared_memory).update(
        _SHM_NAME_PREFIX=prefix, _SHM_SAFE_NAME_LENGTH=len(prefix) + 8
    )


def _explain_bad_inventories() -> None:
    """Ansible's own error names no cause: that is in the warnings before it."""
    causes: list[str] = []

    @around(Display, "error_as_warning")
    def note_cause(original: Any, display: Display, *arguments: Any, **keywords: Any) -> Any:
        causes.extend(
            _describe(each)
            for each in (*arguments, *keywords.values())
            if isinstance(each, Exception)
        )
        return original(display, *arguments, **keywords)

    @around(InventoryManager, "parse_sources")
    def parse_sources(original: Any, *arguments: Any, **keywords: Any) -> None:
        causes.clear()
        try:
            original(*arguments, **keywords)
        except AnsibleError as error:
            cause = " ".join(causes) or _describe(error)
            # All that Ansible's INI reader has to say about `[web` or `web[1:3`.
            cause = re.sub(r"not enough values to unpack \(.*?\)", "a [ has no ]", cause)
            raise _BadInventory(f"The inventory cannot be read. {cause}") from None


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _describe(error: BaseException) -> str:
    message = without_colours(str(error))
    for each in _chain(error):
        source = getattr(each, "obj", None)
        origin = source if hasattr(source, "line_num") else reporter.origin_of(source)
        if origin and origin.path and origin.line_num:
            return f"{message} ({origin.path}, line {origin.line_num})"
    return message


def _reason(error: AnsibleError, message: str) -> Reason:
    if any(sign in message for sign in _VAULT_TROUBLE):
        return Reason.BAD_CREDENTIAL
    if isinstance(error, _BadInventory):
        return Reason.BAD_INVENTORY
    if "leaves us with no hosts" in message:
        return Reason.NO_HOSTS_MATCHED
    return Reason.SYNTAX
