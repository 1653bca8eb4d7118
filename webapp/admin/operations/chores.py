from webapp.admin.operations.retention import apply_retention
from webapp.core.background import Chore

chores = [Chore("retention", every=60.0, work=apply_retention)]
