"""Ansible's way to the reporter. It loads this beside the project's own callbacks."""

from webapp.worker.inside.reporter import Reporter


class CallbackModule(Reporter):
    pass
