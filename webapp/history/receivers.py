from webapp.history.gatherings import note_facts, read_facts_again
from webapp.history.visits import note_visits
from webapp.runs import signals

signals.events_stored.connect(note_visits)
signals.events_stored.connect(note_facts)
signals.runs_moved.connect(lambda _sender, run_ids: read_facts_again(run_ids), weak=False)
