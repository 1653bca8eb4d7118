from webapp.core.background import Chore
from webapp.history.changes import read_past_changes
from webapp.history.fact_storing import restore_facts
from webapp.history.indexing import update_index

chores = [
    Chore("search indexing", every=3.0, work=update_index),
    Chore("restoring of facts", every=2.0, work=restore_facts),
    Chore("reading of past changes", every=2.0, work=read_past_changes),
]
