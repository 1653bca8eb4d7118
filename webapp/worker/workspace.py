"""Laying out the folder that Ansible works in."""

from pathlib import Path

from webapp.rundir.job import Job
from webapp.rundir.layout import PROJECT, RunDir
from webapp.rundir.vocabulary import Reason
from webapp.worker.verdict import CannotRun


def prepare_project(directory: RunDir, job: Job) -> None:
    """Make `directory.project` show the job's project, with room for a generated playbook."""
    directory.project.mkdir(exist_ok=True)
    if job.project_dir:
        try:
            for entry in Path(job.project_dir).iterdir():
                if f"{PROJECT}/{entry.name}" not in job.files:
                    (directory.project / entry.name).symlink_to(entry)
        except OSError as error:
            message = f"The project's folder cannot be read: {error.strerror}."
            raise CannotRun(Reason.BAD_PROJECT, message) from error
    is_generated = f"{PROJECT}/{job.playbook}" in job.files
    if not is_generated and not (directory.project / job.playbook).is_file():
        raise CannotRun(Reason.BAD_PROJECT, f"The project has no playbook {job.playbook}.")
