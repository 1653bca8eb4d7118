"""A credential's `files`. They are in the worker's temporary folder, and go with that."""

import re

from webapp.common.masker import Masker
from webapp.rundir.job import Job
from webapp.worker.scratch import Scratch

# A task may print one value of the file, such as a kubeconfig's token.
_SECRET_VALUE = re.compile(
    r"""(?i)(?:token|secret|password|key|-data)["']?[ \t]*[:=][ \t]*"""
    r"""(?:"(.+?)(?<!\\)"|'(.+?)'|(\S+))"""
)


def write_credential_files(job: Job, scratch: Scratch, masker: Masker) -> None:
    """Also names each in `job.env`."""
    for name, text in job.credential_files.items():
        scratch.credential_files.mkdir(mode=0o700, exist_ok=True)
        path = scratch.credential_files / name
        path.touch(mode=0o600)
        path.write_text(text, errors="replace")
        job.env[name] = str(path)
        masker.add("".join(found).replace("\\n", "\n") for found in _SECRET_VALUE.findall(text))
