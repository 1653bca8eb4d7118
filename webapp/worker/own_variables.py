"""The `playdeck_*` variables. They are in a run's last file of variables, which always wins."""

import json

from webapp.rundir.job import OWN_VARIABLES, Job
from webapp.rundir.layout import RunDir

_FILE = "vars/playdeck.json"


def add_own_variables(job: Job, directory: RunDir) -> None:
    directory.files.mkdir(exist_ok=True)
    texts = (job.run_url, job.user, _commit(directory), str(directory.files))
    values = (job.run_id, *({"__ansible_unsafe": text} for text in texts))
    job.files[_FILE] = json.dumps(dict(zip(OWN_VARIABLES, values, strict=True)))
    job.vars_files.append(_FILE)


def _commit(directory: RunDir) -> str:
    """From the events so far, since on a node it was the server that fetched."""
    with directory.events.open("rb") as lines:
        events = (json.loads(line) for line in lines if b'"commit": ' in line)
        return next((each["commit"] for each in events if each.get("commit")), "")
