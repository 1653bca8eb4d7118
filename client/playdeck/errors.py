class Error(Exception):
    @property
    def message(self) -> str:
        return str(self)


class Refused(Error):
    """The request is wrong or not allowed, and has changed nothing."""

    def __init__(
        self, message: str, status: int | None = None, fields: dict[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.fields = fields or {}
        """What is wrong with each, by its dotted path."""


class Unreachable(Error):
    """The server is away or too busy. That may pass."""

    def __init__(self, message: str, is_absent: bool = False) -> None:
        super().__init__(message)
        self.is_absent = is_absent
        """Whether nothing is at the address, so that the request cannot have arrived."""


class Timeout(Error, TimeoutError):
    """The run has not ended in time. It goes on."""
