from webapp.background import Chore
from webapp.operations.retention import apply_retention

chores = [Chore("retention", every=60.0, work=apply_retention)]
