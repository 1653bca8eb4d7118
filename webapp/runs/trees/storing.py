"""Keeping a run's tree, sealed, and reading it back."""

import base64
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from webapp.core.problems import Conflict, NotFound
from webapp.core.storage.database import changed_rows, db
from webapp.core.storage.encryption import seal
from webapp.core.web.permissions import Actor, Permission
from webapp.rundir.job import Job
from webapp.runs.models import Run
from webapp.runs.trees.models import RunTree, TreePart
from webapp.runs.trees.receiving import tree_work
from webapp.runs.trees.schema import Tree


def sealed_parts(tree: Tree | None) -> list[bytes]:
    """For `store_tree`, before the write lock is taken."""
    return tree_work.run(lambda: [*map(seal, tree.parts)]) if tree and tree.parts else []


def store_tree(run_id: int, tree: Tree, parts: list[bytes]) -> None:
    about = tree.about.model_dump()
    db.session.execute(sa.insert(RunTree), {"run_id": run_id, "key": tree.key, "about": about})
    if parts:
        rows = [{"run_id": run_id, "position": n, "text": each} for n, each in enumerate(parts)]
        db.session.execute(sa.insert(TreePart), rows)
        return
    earlier = sa.select(sa.literal(run_id), TreePart.position, TreePart.text)
    earlier = earlier.where(TreePart.run_id == tree.asked)
    if not changed_rows(sa.insert(TreePart).from_select(["run_id", "position", "text"], earlier)):
        raise Conflict(f"Run {tree.asked} has just been deleted, and its tree with it.")


def about_trees(run_ids: Collection[int]) -> dict[int, dict[str, Any]]:
    if not run_ids:
        return {}
    theirs = sa.select(RunTree.run_id, RunTree.about).where(RunTree.run_id.in_(run_ids))
    return {row.run_id: row.about for row in db.session.execute(theirs)}


def tree_of(run: Run) -> dict[str, Any] | None:
    return about_trees([run.id]).get(run.id)


def with_archive(job: Job) -> Job:
    """A stored job only names its tree, so that reading the job stays cheap."""
    if not (job.project and job.project.tree) or job.project.archive:
        return job
    holder = sa.select(RunTree.run_id).filter_by(key=job.project.tree).limit(1)
    archive = "".join(_parts(holder.scalar_subquery()))
    return replace(job, project=replace(job.project, archive=archive))


def may_download(run: Run, by: Actor) -> bool:
    """A tree may hold secrets. It is for those who could run it, or must judge it."""
    needed = (Permission.RUN_ANYTHING, Permission.APPROVE_RUNS)
    return any(by.can(each, run.environment) for each in needed)


def archive_of(run_id: int) -> bytes:
    archive = tree_work.run(lambda: b"".join(map(base64.b64decode, _parts(run_id))))
    if not archive:
        raise NotFound(f"Run {run_id} has no tree.")
    return archive


def _parts(run_id: int | sa.ScalarSelect[int]) -> list[str]:
    mine = sa.select(TreePart.text).where(TreePart.run_id == run_id)
    return list(db.session.scalars(mine.order_by(TreePart.position)))
