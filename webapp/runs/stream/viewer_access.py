"""Whether the actor behind an open stream is still let in.

All of an actor's streams share one answer, which is renewed in the background, so that a busy
database delays no event.
"""

import logging
import threading
import time
from weakref import WeakValueDictionary

import sqlalchemy as sa

from webapp.accounts.guard import access_check
from webapp.core.web.permissions import Actor

log = logging.getLogger(__name__)

_FRESH_SECONDS = 0.25


class ViewerAccess:
    def __init__(self, actor: Actor) -> None:
        self._check = access_check(actor)
        self._holds = True
        self._renew_at = time.monotonic() + _FRESH_SECONDS

    def holds(self) -> bool:
        if self._holds and time.monotonic() >= self._renew_at:
            self._renew_at = float("inf")
            threading.Thread(target=self._renew, daemon=True).start()
        return self._holds

    def _renew(self) -> None:
        try:
            self._holds = self._check()
        except sa.exc.SQLAlchemyError as error:
            log.warning("A viewer's access cannot be checked for now: %s", error)
        finally:
            self._renew_at = time.monotonic() + _FRESH_SECONDS


_by_actor: WeakValueDictionary[Actor, ViewerAccess] = WeakValueDictionary()


def access_of_viewer(actor: Actor) -> ViewerAccess:
    """For an actor whose request has just been let in."""
    viewer = _by_actor.get(actor)
    if viewer is None or not viewer.holds():
        _by_actor[actor] = viewer = ViewerAccess(actor)
    return viewer
