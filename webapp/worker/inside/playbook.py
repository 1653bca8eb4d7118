"""Running ansible-playbook in this process, with playdeck's changes."""

import atexit
import os
import socket
import sys
import sysconfig
import traceback
from pathlib import Path
from typing import Any

from ansible.cli.playbook import PlaybookCLI
from ansible.errors import AnsibleError
from ansible.utils.display import Display

from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.rundir.vocabulary import Reason
from webapp.worker.inside import (
    caches,
    compiled_templates,
    files_before,
    generated_passwords,
    host_limits,
    implicit_host,
    inventory_cache,
    logins,
    passwords,
    pipelining,
    preview,
    prompts,
    quoting,
    reporter,
    reporting,
    ssh_setup,
    strategy,
    vault,
)
from webapp.worker.inside.changes import Change
from webapp.worker.inside.errors import describe, explain_bad_inventories, reason_for
from webapp.worker.inside.hooks import CannotTakeEffect, around, assign
from webapp.worker.inside.versions import literal, show_error
from webapp.worker.reports import Report
from webapp.worker.scratch import Scratch


def run_playbook(
    arguments: list[str], job: Job, directory: RunDir, scratch: Scratch, worker: socket.socket
) -> int:
    # Ansible looks beside this path for the helper that gives ssh its password.
    sys.argv = [str(Path(sysconfig.get_path("scripts")) / "ansible-playbook"), *arguments]
    try:
        _change_ansible(job, directory, scratch, worker)
        rc = int(PlaybookCLI(sys.argv).run())
    except CannotTakeEffect as error:
        reporting.report(Report.FATAL, reason=Reason.INTERNAL, error=str(error))
        rc = 250
    except AnsibleError as error:
        rc = show_error(Display(), error)
        message = describe(error)
        working = job.real_folder or directory.path / job.working_folder
        for folder in (
            working,
            directory.path / job.working_folder,
            directory.project,
            directory.path,
        ):
            message = message.replace(f"{folder}/", "")
        reporting.report(Report.FATAL, reason=reason_for(error, message), error=message)
    except SystemExit as refusal:
        reporting.report(Report.FATAL, reason=Reason.SYNTAX, error=reporting.last_output())
        rc = refusal.code if isinstance(refusal.code, int) else 1
    except Exception as error:
        Display().display(traceback.format_exc(), stderr=True)
        reporting.report(Report.FATAL, reason=Reason.INTERNAL, error=f"Ansible crashed: {error!r}")
        rc = 250
    atexit._run_exitfuncs()
    return rc


def _change_ansible(job: Job, directory: RunDir, scratch: Scratch, worker: socket.socket) -> None:
    sys.argv += vault.write_files(job, directory)
    prefix = f"/{scratch.shared_memory_prefix}"
    assign(Change.SHARED_MEMORY_PREFIX, prefix)
    assign(Change.SHARED_MEMORY_NAME_LENGTH, len(prefix) + 8)
    around(Change.LITERAL_OPTIONS)(lambda original, *given: literal(original(*given)))
    explain_bad_inventories()
    quoting.install()
    if job.cache_dir:
        caches.install(Path(job.cache_dir), scratch.uncached if job.sandbox else None)
    compiled_templates.install()
    sys.argv += logins.install(job, scratch)
    pipelining.install(scratch)
    generated_passwords.install(job, directory, scratch)
    inventory_cache.install(job, directory)
    if job.real_folder:
        _run_in_real_folder(job, directory)
    ssh_setup.install(job, scratch)
    passwords.install()
    prompts.install(worker)
    reporter.install(directory, scratch, job, worker)
    if job.fingerprint_key and "--check" in job.options:
        files_before.install()
    if job.strategy == "mitogen":
        strategy.add_mitogen(scratch)
    host_limits.install(job)
    if job.guard_localhost:
        implicit_host.install(job.answered)
    if job.preview:
        sys.argv += preview.install(job.previews_variables)


def _run_in_real_folder(job: Job, directory: RunDir) -> None:
    links, real = str(directory.path / job.working_folder), str(job.real_folder)
    generated = [str(directory.path / name) for name in job.files]
    moved = {real + each.removeprefix(links): each for each in generated if each.startswith(links)}

    @around(Change.PATH_OF_A_PLAYBOOK)
    def path_dwim(original: Any, *arguments: Any, **keywords: Any) -> Any:
        found = original(*arguments, **keywords)
        return moved.get(found, found)

    @around(Change.FOLDER_OF_A_PLAYBOOK)
    def set_basedir(original: Any, loader: Any, folder: Any) -> None:
        original(loader, real if folder and os.path.normpath(folder) == links else folder)
