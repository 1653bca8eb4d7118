"""The SSH certificates of a job's logins.

`ssh_certificates` is imported late: few runs need it, and the idle server should stay small.
"""

from pathlib import Path

from webapp.rundir.job import Job, Login
from webapp.rundir.vocabulary import Reason
from webapp.worker.cannot_run import CannotRun


def file_beside(public_key_file: Path) -> Path:
    """Where ssh-add and libssh look for a key's certificate."""
    return public_key_file.with_name(f"{public_key_file.stem}-cert.pub")


def checked(certificate: str, login: Login, label: str) -> str:
    """The certificate on one line, if it is one and fits the login's key."""
    from webapp.common.private_keys import KeyTrouble
    from webapp.common.ssh_certificates import read_certificate

    try:
        return read_certificate(certificate, login.public_key)
    except KeyTrouble as trouble:
        raise CannotRun(Reason.BAD_CREDENTIAL, f"{label}: {trouble}") from None


def check_logins(job: Job) -> None:
    """A key and its certificate may come from two credentials, and meet only in the job."""
    owners = {"The credential": job.run_login, "The inventory's credential": job.inventory_login}
    owners |= {f"Host {name}": login for name, login in job.host_logins.items()}
    for owner, login in owners.items():
        if login.certificate and not login.public_key:
            message = "there is an `ssh_certificate`, but no `ssh_key` that it is for."
            raise CannotRun(Reason.BAD_CREDENTIAL, f"{owner}: {message}")
        if login.certificate:
            checked(login.certificate, login, owner)


def lapse(certificate: str | None) -> str | None:
    """Why hosts refuse the certificate now, if they do. They never say so themselves."""
    if not certificate:
        return None
    from webapp.common.ssh_certificates import why_not_valid_now

    return why_not_valid_now(certificate)
