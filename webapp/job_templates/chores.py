from webapp.background import Chore
from webapp.job_templates.folder_copies import remove_unused

chores = [Chore("removal of folder copies", every=10.0, work=remove_unused)]
