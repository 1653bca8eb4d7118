from webapp.background import Chore
from webapp.history.indexing import update_index
from webapp.history.visits import note_visits
from webapp.runs import signals

signals.events_stored.connect(note_visits)

chores = [Chore("search indexing", every=3.0, work=update_index)]
