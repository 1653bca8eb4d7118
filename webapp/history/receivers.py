from webapp.history.gatherings import note_facts
from webapp.history.visits import note_visits
from webapp.runs import signals

signals.events_stored.connect(note_visits)
signals.events_stored.connect(note_facts)
