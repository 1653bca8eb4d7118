"""Which project a run's files come from."""

from webapp.problems import Invalid
from webapp.projects.folders import DEFAULT, check_playbook, project_folder
from webapp.rundir.job import Job
from webapp.runs.request import RunRequest


def attach_project(job: Job, request: RunRequest) -> str | None:
    """Point the job at its project, and return the project's name."""
    name = request.project or (DEFAULT if request.playbook else None)
    if request.ref:
        raise Invalid("ref", "This goes only with a git project.")
    if name is None:
        return None
    if (folder := project_folder(name)) is None:
        raise Invalid("project", f"There is no project named {name}.")
    if request.playbook:
        check_playbook(folder, request.playbook)
    job.project_dir = str(folder)
    return name
