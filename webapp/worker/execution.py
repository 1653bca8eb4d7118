"""Running one job through ansible-runner."""

import hmac
import json
import shlex
import socket
import subprocess
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible_runner import Runner, RunnerConfig

from webapp.common.causes import SANDBOX_ADVICE
from webapp.common.sockets import send_message
from webapp.common.spawning import python_command
from webapp.rundir.events import Event, end_event
from webapp.rundir.job import Job
from webapp.rundir.layout import REQUIREMENTS, RunDir
from webapp.rundir.vocabulary import AsyncStatus, EventType, Reason, Status
from webapp.worker import ssh, ssh_policy
from webapp.worker.ansible_config import config_file, malformed_line, setting
from webapp.worker.answers import as_answered, take_known_answer
from webapp.worker.cannot_run import CannotRun
from webapp.worker.confinement import advice_on_error, advice_on_result, confine, own_folders
from webapp.worker.credential_files import write_credential_files
from webapp.worker.environment import (
    Environment,
    base_environment,
    job_environment,
    of_tasks,
    startup_part,
)
from webapp.worker.forking.forked_ansible import ForkedAnsible
from webapp.worker.forking.specification import specify
from webapp.worker.keeping.written_files import WrittenFiles
from webapp.worker.missing_library import MissingLibrary
from webapp.worker.outputs import Outputs, outputs_from
from webapp.worker.own_variables import add_own_variables
from webapp.worker.placeholders import fill_in_job, fill_in_source, filled, with_placeholders
from webapp.worker.projects.fact_cache import folder_for_inventories, keep_caches
from webapp.worker.projects.runtime import lend_mitogen
from webapp.worker.projects.search_paths import collection_folders, search_paths
from webapp.worker.recorder import Recorder
from webapp.worker.reports import Report
from webapp.worker.running_tasks import RunningTasks
from webapp.worker.scratch import Scratch
from webapp.worker.secret_stores import SecretStores
from webapp.worker.translate import translate
from webapp.worker.verdict import Verdict
from webapp.worker.workspace import Workspace

_LONGEST_OPTION = 30_000


class _Prepared(Verdict):
    """The verdict on a job that has done its work without Ansible."""

    def end(self, rc: int | None) -> Event:
        return end_event(Status.SUCCESSFUL)


class Execution:
    """The work of a run. It blocks, so the supervisor gives it a thread."""

    def __init__(
        self,
        directory: RunDir,
        job: Job,
        scratch: Scratch,
        forks: ForkedAnsible | None,
        recorder: Recorder,
        on_prompt: Callable[[Event], None],
        on_halt: Callable[[dict[str, Any]], None],
        on_exit: Callable[[], None],
    ) -> None:
        self.verdict = Verdict()
        self.running_tasks = RunningTasks()
        self.handlers_due = dict(job.handlers_due)
        self.rc: int | None = None
        self.exited = False
        """Whether Ansible came to its own end, rather than being killed or never started."""
        self._left_in_tmp: str | None = None
        self.env: Environment = {}
        self.env_of_tasks: dict[str, str | None] = {}
        self.workspace = Workspace(directory, job, scratch, recorder.record)
        self._directory = directory
        self._job = job
        self._scratch = scratch
        self._forks = forks
        self._recorder = recorder
        self._on_prompt = on_prompt
        self._on_halt = on_halt
        self._on_exit = on_exit
        self._stores = SecretStores(job, scratch, recorder.masker)
        self._caches: list[Path] = []
        self._results_as_yaml = False
        self._log_path: str | None = None
        self._stats: dict[tuple[str | None, str], dict[str, Any]] = {}
        self._checksums: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._outputs: Outputs | None = None
        self._written: WrittenFiles | None = None
        self._agent: subprocess.Popen[bytes] | None = None
        self._reading: tuple[socket.socket, threading.Thread] | None = None
        self._handling = threading.Lock()

    def run(self) -> None:
        if node := self._job.node_name:
            text = f"Running on node {node}\n"
            self._recorder.record({"type": EventType.OUTPUT, "text": text, "node": node})
        self._prepare_projects()
        if self._job.prepare_only:
            self.verdict = _Prepared()
            return
        if self._job.strategy == "mitogen":
            lend_mitogen(self.workspace.runtime, self._scratch)
        self._prepare_environment()
        if self._job.look_up_only:
            self.verdict = _Prepared()
            return
        ssh.write_client_config(
            self._scratch, self._job.logins, self._job.known_hosts, bool(self._job.sandbox)
        )
        if not self._job.preview:
            self._agent = ssh.start_agent(self._scratch, self._job)
        add_own_variables(self._job, self._directory)
        if self._job.run_id:
            self._written = WrittenFiles(self._directory, self._job)
        runner = Runner(self._runner_config(), event_handler=self._note_stray_output)
        try:
            runner.run()
        except OSError:  # On a full disk it cannot write its own last files, which nobody reads.
            self._finish_reading()
            if not self.exited:
                raise
        self._finish_reading()
        if not self.exited:
            self.rc = runner.rc

    def follow(self, ansible: socket.socket) -> None:
        """Take the reports that Ansible's process sends on this."""
        reader = threading.Thread(target=self._read_reports, args=[ansible], daemon=True)
        reader.start()
        self._reading = ansible, reader

    def stop_agent(self) -> None:
        if self._agent:
            self._agent.kill()

    def lost_files(self) -> str:
        """Sentences on those that the run has written, and that end with it."""
        in_checkout = self._written.left_in_checkout(self._log_path) if self._written else None
        notes = self.workspace.files_left_beside_links(), in_checkout, self._left_in_tmp
        return " ".join(filter(None, notes))

    def keep_files(self) -> None:
        """Once Ansible has gone, however that came about."""
        if self._written and (notes := self._written.pack(self._recorder.masker)):
            text = "".join(f"[playdeck: not kept: {note}]\n" for note in notes)
            self._recorder.record({"type": EventType.OUTPUT, "text": text})

    def final_outputs(self) -> Event:
        """With no recap, those that were set before the run stopped."""
        return self._outputs.as_fields() if self._outputs else self._take_outputs()

    def _prepare_projects(self) -> None:
        for source in filter(None, (self._job.project, self._job.inventory_project)):
            self._recorder.masker.add(source.secrets)
            if source.deferred and not source.offline:
                env = base_environment(self._scratch, self._job.sandbox) | source.env
                self._stores.look_up(source.deferred, env, Path("/"))
                fill_in_source(source, self._stores.values)
        self.workspace.prepare()

    def _prepare_environment(self) -> None:
        job, runtime = self._job, self.workspace.runtime
        folder = self._directory.path / job.working_folder
        self.verdict.library = MissingLibrary(job.project, folder, runtime.python)
        if runtime.folder and job.cache_dir:
            job.cache_dir = str(runtime.folder / "cache")  # It is then cleared away with that.
        write_credential_files(job, self._scratch, self._recorder.masker)
        self.env, notes = job_environment(job, self._scratch, folder, runtime.folder)
        if (file := config_file(self.env)) and (line := malformed_line(file)):
            message = f"Line {line} of {file.name} is neither a [section] nor a setting in one."
            raise CannotRun(Reason.BAD_PROJECT, message)
        for note in (*job.notes, *notes, *ssh_policy.notes_on(job.options)):
            self._recorder.record({"type": EventType.OUTPUT, "text": f"{note}\n"})
        job.inventory_cache = folder_for_inventories(job)
        paths = search_paths(self._directory, job, self.env)
        caches, self._caches = keep_caches(self._directory, job, self.env)
        self._caches += [Path(job.inventory_cache)] if job.inventory_cache else []
        self.env |= paths | caches
        self.verdict.library.collections = collection_folders(self.env, folder, runtime.python)
        if job.deferred:
            # Only now, since the lookup plugin may be one of the project's requirements.
            readable = [*own_folders(self._directory), *self.workspace.visible_paths]
            readable += [self._scratch.credential_files] if job.credential_files else []
            self._stores.look_up(job.deferred, self.env, folder, readable, runtime.python)
            fill_in_job(job, self._stores.values)
            write_credential_files(job, self._scratch, self._recorder.masker)
            self.env = filled(self.env, self._stores.values)
        may_hold_one = self._recorder.masker.may_be_in
        job.secret_files += [name for name, text in job.files.items() if may_hold_one(text)]
        # In a terminal, an Ansible that a task starts would find the requirements too.
        installed = str(self._directory.path / REQUIREMENTS)
        self.env_of_tasks = of_tasks(self.env, job, [k for k, v in paths.items() if installed in v])
        wanted = setting(
            self.env, "ANSIBLE_CALLBACK_RESULT_FORMAT", "defaults.callback_result_format"
        )
        self._results_as_yaml = wanted == "yaml"
        self._log_path = setting(self.env, "ANSIBLE_LOG_PATH", "defaults.log_path")

    def _runner_config(self) -> RunnerConfig:
        job, folder = self._job, self._directory.path
        options = [f"--extra-vars=@{folder / name}" for name in job.vars_files]
        if not setting(self.env, "ANSIBLE_FORKS", "defaults.forks"):
            options.append(f"--forks={job.default_forks}")
        asked = [each for each in job.options if not (job.preview and each == "--flush-cache")]
        config = RunnerConfig(
            private_data_dir=str(folder),
            ident="ansible",
            playbook=self.workspace.playbook(),
            inventory=list(map(self.workspace.path_of, job.inventories)),
            cmdline=shlex.join([*options, *map(self._short, asked)]),
            fact_cache_type=None,
        )
        config.prepare()
        config.command[:1] = self._launcher()
        # This also drops runner's callback, which writes each result to a file before masking.
        config.env = startup_part(self.env, job)
        config.suppress_output_file = config.suppress_ansible_output = True
        return config

    def _short(self, option: str) -> str:
        """A rerun's limit may name more hosts than one argument can hold."""
        name, _, patterns = option.partition("=")
        if name != "--limit" or len(option) < _LONGEST_OPTION:
            return option
        listed = self._scratch.path / "limit"
        listed.write_text("\n".join(filter(None, map(str.strip, patterns.split(",")))))
        return f"--limit=@{listed}"

    def _launcher(self) -> list[str]:
        readable, runtime = self.workspace.visible_paths, self.workspace.runtime
        sandbox = confine(self._directory, self._job, self._scratch, readable, self._caches)
        if self._forks:
            own = [self._directory.path, self._scratch.path]
            wanted = specify(runtime.python, self.env, self._job, own)
            if command := wanted and self._forks.command_for(wanted, bool(sandbox)):
                return [*sandbox, *command]
        return [*sandbox, *python_command("webapp.worker.inside.launcher", python=runtime.python)]

    def _note_stray_output(self, runner_event: dict[str, Any]) -> bool:
        """Something has written to the terminal behind Ansible's back, as a crash does."""
        if text := runner_event.get("stdout"):
            with self._handling:
                self._record({"type": EventType.OUTPUT, "text": f"{text}\n"})
        return False  # Our event file replaces runner's file per event.

    def _finish_reading(self) -> None:
        if self._reading:
            ansible, reader = self._reading
            with suppress(OSError):  # A fork that lives on would hold it open.
                ansible.shutdown(socket.SHUT_RD)
            reader.join()

    def _read_reports(self, ansible: socket.socket) -> None:
        try:
            with suppress(ConnectionError), ansible.makefile("rb") as lines:
                for line in lines:
                    if line.endswith(b"\n"):  # A kill may cut the last one short.
                        report = json.loads(line)
                        del line  # It may be very large.
                        with self._handling:
                            self._handle(report)
                        del report
        except Exception as error:
            traceback.print_exc()
            message = self._recorder.masker.text(f"The worker failed: {error!r}")
            self.verdict.fail(Reason.INTERNAL, message)
            self._on_exit()

    def _handle(self, report: dict[str, Any]) -> None:
        data = report["event_data"]
        match report["event"]:
            case Report.SECRETS:
                self._recorder.masker.add(data["secrets"])
            case Report.START:
                self.running_tasks.begin(data["host"], data["task_id"])
            case Report.STATS:
                self._stats |= {(each["host"], each["name"]): each for each in data["totals"]}
            case Report.CHECKSUM:
                self._checksums[data["host"], data["task_id"]].append(data["checksum"])
            case Report.HANDLERS:
                self.handlers_due[data["host"]] = [*map(self._recorder.masker.name, data["names"])]
            case Report.HALT:
                self._on_halt(data)
            case Report.PASSWORD:
                self._note_password(data)
            case Report.FATAL:
                self._note_fatal(Reason(data["reason"]), data["error"])
            case Report.EXIT:
                # Do not wait for ansible-runner, which sleeps as it closes the terminal.
                self._left_in_tmp = data.get("lost")
                self.rc, self.exited = data["rc"], True
                self._on_exit()
            case _ if event := translate(report, self._job, self._results_as_yaml):
                self._record(event)

    def _note_password(self, data: dict[str, Any]) -> None:
        text = ""
        if data["content"] is None:
            text = f"The password {data['path']} is removed from the project {data['project']}.\n"
        elif data["is_new"]:
            text = f"The new password {data['path']} is kept with the project {data['project']}.\n"
        self._recorder.record(
            {"type": EventType.OUTPUT, "text": text, "password": self._seal(data)}
        )

    def _note_fatal(self, reason: Reason, error: str) -> None:
        sandbox = self._job.sandbox
        advice = advice_on_error(error, sandbox, self._directory) if sandbox else None
        self.verdict.fail(reason, self._recorder.masker.text(f"{error} {advice or ''}".strip()))

    def _answer_as_before(self, prompt: Event) -> bool:
        masker = self._recorder.masker
        if not self._reading or (answer := take_known_answer(self._job, prompt, masker)) is None:
            return False
        told = as_answered(prompt, answer, masker)
        text = f"{prompt['text']}{told['answer']} (as in the dry run)\n"
        self._recorder.record(told | {"type": EventType.OUTPUT, "text": text})
        send_message(self._reading[0], answer)
        return True

    def _record(self, event: Event) -> None:
        if event["type"] == EventType.PROMPT and self._answer_as_before(event):
            return
        # Only a failure in the sandbox says whether it happened on this machine.
        is_local = event.pop("is_local", None)
        if is_local is not None and (
            advice := advice_on_result(event, is_local, self._job, self._directory)
        ):
            event["result"] = event["result"] | {SANDBOX_ADVICE: advice}
            event["text"] += f"{advice}\n"
        connection = event.pop("connection", None)
        jobs = event.get("async_jobs", [])
        if connection and any(job["status"] == AsyncStatus.RUNNING for job in jobs):
            # A poll looks up its own secrets afresh.
            looked_up = self._stores.values
            secrets = [
                each
                for each in self._recorder.masker.secrets
                if with_placeholders(each, looked_up) == each
            ]
            ours = {"secrets": secrets, "node_id": self._job.node_id}
            event["poll"] = self._seal(with_placeholders(connection, looked_up) | ours)
        if (stopped := event.pop("stopped_hosts", None)) is not None:
            self.verdict.stopped_hosts = set(stopped)
            self.verdict.kept_out = event.pop("kept_out", [])
        if event["type"] == EventType.RESULT and (
            checksums := self._checksums.pop((event["host"], event["task_id"]), None)
        ):
            # With a key, since a plain checksum would give a short secret file away.
            key, found = str(self._job.fingerprint_key).encode(), " ".join(sorted(checksums))
            event["files_before"] = hmac.digest(key, found.encode(), "sha256")[:12].hex()
        if event["type"] == EventType.RECAP:
            event |= self._take_outputs()
        recorded = self._recorder.record(event)
        self.verdict.observe(recorded)
        self.running_tasks.observe(recorded)
        if recorded["type"] == EventType.PROMPT:
            self._on_prompt(recorded)

    def _take_outputs(self) -> Event:
        outputs = self._outputs = outputs_from([*self._stats.values()], self._recorder.masker)
        if outputs.left_out:
            self._recorder.record({"type": EventType.OUTPUT, "text": outputs.warning()})
        fields = outputs.as_fields()
        if self._job.seals_outputs and outputs.unmasked:
            fields["sealed_outputs"] = self._seal(outputs.unmasked)
        return fields

    def _seal(self, value: dict[str, Any]) -> str | None:
        # Imported late: few runs start async jobs, and the idle server should stay small.
        from cryptography.fernet import Fernet

        if self._job.sealing_key is None:
            return None
        return Fernet(self._job.sealing_key).encrypt(json.dumps(value).encode()).decode()
