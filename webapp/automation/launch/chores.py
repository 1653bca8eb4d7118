from webapp.automation.launch.act_on_gate import settle_undecided
from webapp.automation.launch.apply import apply_by_itself, due_applies
from webapp.automation.launch.folder_copies import remove_unused
from webapp.core.background import Chore, EachInParallel

_applier = EachInParallel("apply of run", apply_by_itself, threads=2)

chores = [
    Chore("launch of applies", every=0.5, work=lambda: _applier.start(due_applies())),
    Chore("look at waiting requests", every=0.5, work=settle_undecided),
    Chore("removal of folder copies", every=10.0, work=remove_unused),
]
