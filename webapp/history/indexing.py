"""Keeping the search index up to date, away from the path on which events are stored."""

import time
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from webapp.core.background import caught_up
from webapp.core.storage.database import db
from webapp.history.models import BLOCK_BITS, SearchBacklog, SearchBlock, search_fts
from webapp.history.passages import (
    PASSAGE_CHARACTERS,
    events_between,
    fold,
    passages,
    without_dumps,
)
from webapp.rundir.vocabulary import UNENDED
from webapp.runs.models import Run

_RUNS_AT_ONCE = 200
_LIVE_EVENTS_AT_ONCE = 1000
# SQLite's write lock is not fair: without a pause, whoever waits for it could wait for long.
_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 2.0
_SHARE_WORTH_A_REWRITE = 0.25
_PAGES_AT_ONCE = 200

_removed: Counter[str] = Counter()
"""Since the index was last rewritten."""


@dataclass
class _Batch:
    """What one short transaction writes."""

    blocks: list[tuple[dict[str, Any], str]] = field(default_factory=list)
    next_seqs: dict[int, int] = field(default_factory=dict)
    complete: list[int] = field(default_factory=list)
    size: int = 0


def update_index() -> None:
    """Take deleted runs out, and put in ended runs and long stretches of live ones."""
    while True:
        removed, has_added = _remove_some(), _add_some()
        _removed["blocks"] += removed
        if not (removed or has_added):
            break
        time.sleep(_PAUSE_SECONDS)
    if _removed["blocks"]:
        left = db.session.scalar(sa.select(sa.func.count(SearchBlock.id))) or 0
        if _removed["blocks"] > left * _SHARE_WORTH_A_REWRITE:
            _rewrite_index()
            _removed.clear()


def _rewrite_index() -> None:
    """A removal only adds a note to the index. Merging all of its parts gives the space back."""
    merge = sa.text("INSERT INTO search_fts (search_fts, rank) VALUES ('merge', :pages)")
    changes = sa.select(sa.func.total_changes())
    pages = -_PAGES_AT_ONCE  # A negative number starts the merge, and a positive one goes on.
    while True:
        before = db.session.execute(changes).scalar_one()
        db.session.execute(merge, {"pages": pages})
        is_done = db.session.execute(changes).scalar_one() - before < 2
        db.session.commit()
        if is_done:
            return
        pages = _PAGES_AT_ONCE
        time.sleep(_PAUSE_SECONDS)


def _add_some() -> bool:
    is_due = Run.status.not_in(UNENDED) | (
        Run.last_seq - SearchBacklog.next_seq >= _LIVE_EVENTS_AT_ONCE
    )
    last_block = sa.select(sa.func.max(SearchBlock.id)).where(SearchBlock.run_id == Run.id)
    due = db.session.execute(
        sa.select(Run.id, Run.name, Run.status, Run.last_seq, SearchBacklog.next_seq)
        .add_columns(last_block.scalar_subquery().label("last_block"))
        .join_from(SearchBacklog, Run)
        .where(is_due)
        .order_by(SearchBacklog.run_id)
        .limit(_RUNS_AT_ONCE)
    ).all()
    batch = _Batch()
    try:
        for run in due:
            first_id = (run.last_block or run.id << BLOCK_BITS) + 1
            for block_id, (first_seq, last_seq, words) in enumerate(_blocks(run), first_id):
                row = {"id": block_id, "run_id": run.id, "words": zlib.compress(words.encode())}
                batch.blocks.append((row | {"first_seq": first_seq, "last_seq": last_seq}, words))
                # The block's last event may go on in the next block.
                batch.next_seqs[run.id] = last_seq
                batch.size += len(words)
                if batch.size > PASSAGE_CHARACTERS:
                    _write(batch)
                    batch = _Batch()
                    time.sleep(_PAUSE_SECONDS)
            batch.next_seqs[run.id] = run.last_seq + 1
            if run.status.ended:
                batch.complete.append(run.id)
        _write(batch)
    except sa.exc.IntegrityError:
        db.session.rollback()  # One of the runs has just been deleted. The next round skips it.
        return False
    return bool(due)


def _blocks(run: sa.Row[Any]) -> Iterator[tuple[int, int, str]]:
    first_seq: int = run.next_seq
    texts = dict.fromkeys([run.name] if first_seq == 0 else [])
    size = 0
    last_seq = first_seq
    for event in events_between(run.id, first_seq, run.last_seq):
        if event["seq"] % _LIVE_EVENTS_AT_ONCE == 0:
            caught_up.wait(_LONGEST_PAUSE_SECONDS)
        for passage in passages(event):
            if size > PASSAGE_CHARACTERS:
                yield first_seq, last_seq, _words(texts)
                first_seq, texts, size = event["seq"], {}, 0
            texts[passage] = None
            size += len(passage)
            last_seq = event["seq"]
    if texts:
        yield first_seq, last_seq, _words(texts)


def _words(texts: dict[str, None]) -> str:
    # The spaces at the end make even the last character the start of a trigram.
    return " ".join(sorted(set(fold(without_dumps("\n".join(texts))).split()))) + "  "


def _write(batch: _Batch) -> None:
    if batch.blocks:
        db.session.execute(sa.insert(SearchBlock), [row for row, _ in batch.blocks])
        documents = [{"rowid": row["id"], "words": words} for row, words in batch.blocks]
        db.session.execute(sa.insert(search_fts), documents)
    for run_id in batch.next_seqs.keys() - batch.complete:
        progress = sa.update(SearchBacklog).filter_by(run_id=run_id)
        db.session.execute(progress.values(next_seq=batch.next_seqs[run_id]))
    if batch.complete:
        db.session.execute(sa.delete(SearchBacklog).where(SearchBacklog.run_id.in_(batch.complete)))
    db.session.commit()


def _remove_some() -> int:
    orphans = sa.select(SearchBlock.id).where(SearchBlock.run_id.is_(None)).limit(_RUNS_AT_ONCE)
    documents: list[dict[str, Any]] = []
    size = 0
    for block_id in db.session.scalars(orphans.order_by(SearchBlock.id)).all():
        stored = db.session.execute(sa.select(SearchBlock.words).filter_by(id=block_id))
        words = zlib.decompress(stored.scalar_one()).decode()
        documents.append({"search_fts": "delete", "rowid": block_id, "words": words})
        if (size := size + len(words)) > PASSAGE_CHARACTERS:
            break
    if documents:
        db.session.execute(sa.insert(search_fts), documents)
        gone = SearchBlock.id.in_([each["rowid"] for each in documents])
        db.session.execute(sa.delete(SearchBlock).where(gone))
        db.session.commit()
    return len(documents)
