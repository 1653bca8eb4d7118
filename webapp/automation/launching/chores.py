from webapp.automation.launching.folder_copies import remove_unused
from webapp.core.background import Chore

chores = [Chore("removal of folder copies", every=10.0, work=remove_unused)]
