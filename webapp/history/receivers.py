from webapp.history.changes import note_changes
from webapp.history.fact_storing import note_facts, read_facts_again
from webapp.history.scopes import move_hosts
from webapp.history.standing_drift import note_drift
from webapp.history.visits import note_interruptions, note_visits
from webapp.rundir.events import Event
from webapp.runs import signals
from webapp.runs.models import Run


def _note_end(run: Run, events: list[Event]) -> None:
    """Before `run_ended`, whose receivers tell of this."""
    if run.status.ended:
        note_interruptions(run, events[-1])
        note_drift(run)


def _follow_moved_runs(_sender: None, run_ids: list[int]) -> None:
    move_hosts(run_ids)
    read_facts_again(run_ids)


signals.events_stored.connect(note_visits)
signals.events_stored.connect(note_facts)
signals.events_stored.connect(note_changes)
signals.events_stored.connect(_note_end)
signals.runs_moved.connect(_follow_moved_runs)
