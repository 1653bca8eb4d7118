from webapp.automation.approval.applying import apply_by_itself, due_applies
from webapp.automation.approval.holds import stop_outdated
from webapp.core.background import Chore, EachInParallel

_applier = EachInParallel("apply of run", apply_by_itself, threads=2)

chores = [
    Chore("launch of applies", every=0.5, work=lambda: _applier.start(due_applies())),
    Chore("end of outdated requests", every=1.0, work=stop_outdated),
]
