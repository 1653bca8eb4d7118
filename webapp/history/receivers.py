from webapp.history.gatherings import note_facts, read_facts_again
from webapp.history.scopes import move_hosts
from webapp.history.visits import note_visits
from webapp.runs import signals


def _follow_moved_runs(_sender: None, run_ids: list[int]) -> None:
    move_hosts(run_ids)
    read_facts_again(run_ids)


signals.events_stored.connect(note_visits)
signals.events_stored.connect(note_facts)
signals.runs_moved.connect(_follow_moved_runs)
