from webapp.history.visits import note_visits
from webapp.runs import signals

signals.events_stored.connect(note_visits)
