from webapp.rundir.vocabulary import Reason


class CannotRun(Exception):
    """The run cannot get as far as Ansible."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason
