from datetime import datetime
from typing import Any

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from webapp.core.storage.database import Model
from webapp.rundir.vocabulary import AsyncStatus
from webapp.runs.models import of_run


class AsyncJob(Model):
    __tablename__ = "async_jobs"
    __table_args__ = (UniqueConstraint("run_id", "jid", "host"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(of_run())
    host: Mapped[str]
    jid: Mapped[str]
    task: Mapped[str]
    status: Mapped[AsyncStatus]
    result: Mapped[dict[str, Any] | None]
    started_at: Mapped[datetime]
    deadline: Mapped[datetime]
    checked_at: Mapped[datetime | None]
    next_check_at: Mapped[datetime | None] = mapped_column(index=True)
    """Null once the job's fate is known."""
    connection: Mapped[str | None] = mapped_column(deferred=True)
    """How its task reached the host, encrypted under the run's own sealing key."""
