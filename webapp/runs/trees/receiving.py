"""Turning what a request gives as its `tree` into one that a run can use."""

import base64
import secrets

from webapp.core.problems import Forbidden, Invalid, NotFound
from webapp.core.settings import settings
from webapp.core.storage.database import db
from webapp.core.storage.off_loop import Lane
from webapp.core.web.permissions import Actor, Permission
from webapp.runs.find import get_run
from webapp.runs.trees.archive import read_archive
from webapp.runs.trees.models import RunTree
from webapp.runs.trees.schema import ClaimOut, Tree, TreeBase, TreeOut

_PART_BYTES = 3 << 16  # A multiple of three, so that the parts join into one text of Base64.

# Whatever its size: a small archive may unpack to a great deal.
tree_work = Lane("trees", 1)


def receive_tree(given: bytes | int, base: TreeBase | None, by: Actor) -> Tree:
    if isinstance(given, int):
        return _of_run(given, by)
    return tree_work.run(_of_upload, given, base, by.name)


def _of_upload(data: bytes, base: TreeBase | None, user: str) -> Tree:
    contents = read_archive(data, settings().max_tree_bytes, settings().max_tree_files)
    about = TreeOut(
        sent_by=user,
        files=len(contents.files) + len(contents.links),
        size=contents.size,
        directory="",
        claimed_base=ClaimOut.model_validate(base) if base else None,
    )
    starts = range(0, len(data), _PART_BYTES)
    parts = [base64.b64encode(data[each : each + _PART_BYTES]).decode() for each in starts]
    return Tree(f"sha256:{contents.digest()}", secrets.token_hex(16), about, contents, parts)


def _of_run(run_id: int, by: Actor) -> Tree:
    try:
        run = get_run(run_id)
    except NotFound as problem:
        raise Invalid("tree", problem.detail) from None
    # Whoever may run a tree can read its files.
    if not by.can(Permission.RUN_ANYTHING, run.environment):
        raise Forbidden(f"The tree of run {run_id} is only for the editors of its environment.")
    if (stored := db.session.get(RunTree, run_id)) is None:
        raise Invalid("tree", f"Run {run_id} has no tree.")
    return Tree(run_id, stored.key, TreeOut(**stored.about))
