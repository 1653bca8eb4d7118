"""Whether the actor behind an open stream is still let in, and may still see its run.

All of an actor's streams share one answer, which is renewed in the background, so that a busy
database delays no event.
"""

import logging
import threading
import time
from weakref import WeakValueDictionary

import sqlalchemy as sa

from webapp.accounts.guard import as_now
from webapp.core.settings import this_app
from webapp.core.storage.database import db
from webapp.core.storage.sight import context_seeing
from webapp.core.web.permissions import Actor
from webapp.runs.models import Run

log = logging.getLogger(__name__)

_FRESH_SECONDS = 0.25


class ViewerAccess:
    def __init__(self, actor: Actor) -> None:
        self.is_current = True
        """False once anything was lost. A later stream then gets an answer of its own."""
        self._app, self._actor = this_app(), actor
        self._is_let_in = True
        self._watched: set[int] = set()
        self._hidden: set[int] = set()
        self._renew_at = time.monotonic() + _FRESH_SECONDS

    def holds(self, run_id: int) -> bool:
        self._watched.add(run_id)
        if self._is_let_in and time.monotonic() >= self._renew_at:
            self._renew_at = float("inf")
            threading.Thread(target=self._renew, daemon=True).start()
        return self._is_let_in and run_id not in self._hidden

    def _renew(self) -> None:
        watched, self._watched = self._watched, set()
        try:
            with context_seeing(self._app, None):
                actor = as_now(self._actor)
                if actor and actor.sight is not None:
                    runs = db.session.scalars(sa.select(Run).where(Run.id.in_(watched))).all()
                    self._hidden.update(run.id for run in runs if self._has_lost(actor, run))
            self._is_let_in = actor is not None
            self.is_current = self._is_let_in and not self._hidden
        except sa.exc.SQLAlchemyError as error:
            log.warning("A viewer's access cannot be checked for now: %s", error)
        finally:
            self._renew_at = time.monotonic() + _FRESH_SECONDS

    def _has_lost(self, actor: Actor, run: Run) -> bool:
        """The run, or one of its steps. The viewer may come back for the others."""
        places = run.environments
        lost = (self._actor.sees(each) and not actor.sees(each) for each in places)
        return any(lost) or not any(map(actor.sees, places))


_by_actor: WeakValueDictionary[Actor, ViewerAccess] = WeakValueDictionary()


def access_of_viewer(actor: Actor) -> ViewerAccess:
    """For an actor whose request has just been let in."""
    viewer = _by_actor.get(actor)
    if viewer is None or not viewer.is_current:
        _by_actor[actor] = viewer = ViewerAccess(actor)
    return viewer
