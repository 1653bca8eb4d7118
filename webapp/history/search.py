"""Finding the runs that hold a text.

The index only narrows the search down to blocks that have all of the text's trigrams. The events
themselves then decide, so a query has no syntax and a hit is never a guess.
"""

import heapq
import time
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import sqlalchemy as sa

from webapp.core.problems import Invalid
from webapp.core.storage.database import LARGEST_INTEGER, db
from webapp.core.web.paging import AfterKey
from webapp.history.hits import (
    Match,
    Weight,
    is_failure,
    match_in_name,
    matches_between,
    matches_in_failures,
    show_hit,
)
from webapp.history.models import (
    BLOCK_BITS,
    SearchBacklog,
    SearchBlock,
    search_fts,
    search_fts_terms,
)
from webapp.history.passages import MARK, SearchText, fold, may_be_in_a_dump
from webapp.rundir.vocabulary import EventType
from webapp.runs.models import Run
from webapp.runs.recap import totals_of
from webapp.runs.show import HitOut

_BLOCKS_AT_ONCE = 120
_MOST_TRIGRAMS = 48
_COMMON = 20_000
_MOST_SECONDS = 30
_MOST_MATCHES = 1000

Conditions = Sequence[sa.ColumnElement[bool]]


class HitQuery(AfterKey):
    q: SearchText


class _Stretch(NamedTuple):
    """Events that may hold the text."""

    run_id: int
    name: str
    first_seq: int
    last_seq: int


def search(
    text: str, conditions: Conditions, before: int, limit: int, host: str | None
) -> dict[int, HitOut]:
    """By run id, newest first: the most telling hit in each run that meets the conditions."""
    needle = fold(text)
    # The backlog is read first: a run that leaves it meanwhile is in the index by then.
    unindexed = _unindexed([*conditions, SearchBacklog.run_id < before])
    sought = [needle, MARK] if may_be_in_a_dump(needle) else [needle]
    indexed = (_indexed(each, conditions, before) for each in sought)
    stretches = heapq.merge(unindexed, *indexed, key=lambda each: -each.run_id)
    found: dict[int, HitOut] = {}
    deadline = time.monotonic() + _MOST_SECONDS
    for run_id, of_run in groupby(stretches, key=lambda each: each.run_id):
        if time.monotonic() > deadline:
            raise Invalid(
                "q",
                f"In {_MOST_SECONDS} seconds the search got only as far back as run {run_id}, "
                "because so many runs have these words. Add a rarer word, or narrow it with a "
                f"filter such as `since`, `template` or `before={run_id + 1}`.",
            )
        if match := _best_match(list(of_run), needle, host):
            found[run_id] = show_hit(run_id, match, host)
            if len(found) == limit:
                break
    return found


def hits_in_run(run: Run, text: str, after: int, limit: int) -> list[HitOut]:
    """One hit for each of the run's results that holds the text, in order."""
    if not (needle := fold(text)):
        raise Invalid("q", "Give the text to look for.")
    found: dict[int, HitOut] = {}
    weights: dict[int, Weight] = {}
    hosts = totals_of(run)["hosts"]
    for match in matches_between(run.id, 1, run.last_seq, needle):
        hit = show_hit(run.id, match)
        if hit.seq and hit.seq > after:
            if match.weight > weights.get(hit.seq, 0):
                found[hit.seq], weights[hit.seq] = hit, match.weight
            # A loop's items come before their result, and other hosts' results between them.
            if len(found) >= limit + hosts:
                break
    return [found[seq] for seq in sorted(found)[:limit]]


def _best_match(stretches: list[_Stretch], needle: str, host: str | None) -> Match | None:
    """The first of the most telling kind. Of the hosts that printed the text, one that failed."""
    run_id, name = stretches[0][:2]
    best = match_in_name(name, needle)
    for match in islice(_of_host(host, _matches(stretches, needle)), _MOST_MATCHES):
        if best is None or match.weight > best.weight:
            best = match
        if best.weight is Weight.OUTPUT:
            break
    if best is None or (best.weight is Weight.OUTPUT and is_failure(best.event)):
        return best
    later = _of_host(host, matches_in_failures(run_id, best.event.get("seq", 0), needle))
    return next((each for each in later if each.weight is Weight.OUTPUT), best)


def _of_host(host: str | None, matches: Iterator[Match]) -> Iterator[Match]:
    """A run's last message quotes the first host that failed, whichever that is."""
    if not host:
        return matches
    own = (each for each in matches if each.event.get("host", host) == host)
    return (each for each in own if each.event["type"] != EventType.END)


def _matches(stretches: list[_Stretch], needle: str) -> Iterator[Match]:
    read = 0
    for run_id, _, first_seq, last_seq in sorted(stretches):
        yield from matches_between(run_id, max(first_seq, read + 1), last_seq, needle)
        read = max(read, last_seq)


def _unindexed(conditions: Conditions) -> list[_Stretch]:
    rest = (
        sa.select(Run.id, Run.name, SearchBacklog.next_seq, Run.last_seq)
        .where(
            Run.id == SearchBacklog.run_id + 0, *conditions
        )  # `+ 0` makes SQLite scan the backlog.
        .order_by(SearchBacklog.run_id.desc())
    )
    return [_Stretch(*row) for row in db.session.execute(rest)]


def _indexed(needle: str, conditions: Conditions, before: int) -> Iterator[_Stretch]:
    words = needle.split()
    candidates, key = _candidates(words)
    wanted = sa.select(Run.name).where(Run.id == SearchBlock.run_id, *conditions).scalar_subquery()
    columns = SearchBlock.run_id, wanted, SearchBlock.first_seq, SearchBlock.last_seq
    newest = (
        candidates.add_columns(SearchBlock.words, *columns)
        .where(wanted.is_not(None))
        .order_by(key.desc())
        .limit(_BLOCKS_AT_ONCE)
    )
    encoded = [word.encode() for word in words]
    cursor = min(before << BLOCK_BITS, LARGEST_INTEGER)
    while True:
        rows = db.session.execute(newest.where(key < cursor)).all()
        db.session.commit()  # A long search takes turns with others at the connections.
        for _, stored, *stretch in rows:
            block = zlib.decompress(stored)
            if all(word in block for word in encoded):
                yield _Stretch(*stretch)
        if len(rows) < _BLOCKS_AT_ONCE:
            return
        cursor = rows[-1][0]


def _candidates(words: list[str]) -> tuple[sa.Select[int], sa.ColumnElement[int]]:
    """The blocks that may have all of these words, and the column to order them by."""
    blocks = sa.select(SearchBlock.id)
    trigrams = list({word[at : at + 3]: 0 for word in words for at in range(len(word) - 2)})
    if trigrams:
        spread = trigrams[:: len(trigrams) // _MOST_TRIGRAMS + 1]
        match = " ".join('"{}"'.format(each.replace('"', '""')) for each in spread)
        key = search_fts.c.rowid
        indexed = blocks.join_from(search_fts, SearchBlock, SearchBlock.id == key + 0)
        return indexed.where(search_fts.c.search_fts.op("MATCH")(match)), key
    # Too short for a trigram, as most Chinese words are: take the trigrams that start with it.
    word = max(words, key=lambda each: len(each.encode()))
    starts = search_fts_terms.c.term.between(word, word + 2 * "\U0010ffff")
    having = sa.select(search_fts_terms.c.doc).where(starts).limit(_COMMON)
    if db.session.scalar(sa.select(sa.func.count()).select_from(having.subquery())) != _COMMON:
        blocks = blocks.where(SearchBlock.id.in_(having.limit(None)))
    return blocks, SearchBlock.id.expression
