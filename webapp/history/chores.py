from webapp.core.background import Chore
from webapp.history.indexing import update_index

chores = [Chore("search indexing", every=3.0, work=update_index)]
