"""Making an inventory plugin's cache last from run to run, within one environment."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from webapp.rundir.job import Job
from webapp.rundir.layout import RunDir
from webapp.worker.ansible_config import is_cache_in_files
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around


def install(job: Job, directory: RunDir) -> None:
    sources = [each.name for each in (job.project, job.inventory_project) if each]
    is_tree = bool(job.project and job.project.tree)
    # A credential's variables may choose the cloud's account.
    account = job.env | job.credential_files
    context = json.dumps([job.cache_owner, sources, is_tree, account], sort_keys=True).encode()

    @around(Change.INVENTORY_CACHE_KEY)
    def get_cache_key(original: Any, plugin: Any, path: str) -> Any:
        if not os.path.isfile(path):
            return original(plugin, path)
        # Its text, since a file that holds a secret is vaulted anew for each run.
        content = plugin.loader._get_file_contents(path)[0]
        name = os.fsencode(path.removeprefix(str(directory.path)))
        return f"{plugin.NAME}_{hashlib.sha256(context + name + content).hexdigest()[:32]}"

    @around(Change.INVENTORY_CACHE_FOLDER)
    def get_cache_plugin(original: Any, plugin_name: str, **options: Any) -> Any:
        if job.inventory_cache and is_cache_in_files(plugin_name):
            named = Path(os.path.expanduser(str(options.get("_uri", "")))).resolve()
            if job.sandbox or job.cache_owner or named.is_relative_to(directory.path):
                options["_uri"] = job.inventory_cache
        return original(plugin_name, **options)
