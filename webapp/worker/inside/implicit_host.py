"""`localhost` names the server though no inventory has it. An answer must not choose it."""

from typing import Any

from ansible.errors import AnsibleError

from webapp.common.ansible_names import LOCALHOST
from webapp.worker.inside.changes import Change
from webapp.worker.inside.hooks import around


def install() -> None:
    @around(Change.LOCALHOST_GUARD)
    def batches(original: Any, executor: Any, play: Any) -> Any:
        found = original(executor, play)
        is_on_server = any(host.implicit for batch in found for host in batch)
        # `_ds` is the play as it was written, before its `hosts` were templated.
        if is_on_server and not LOCALHOST.search(str(play._ds.get("hosts"))):
            raise AnsibleError(
                "A variable puts this play on the server itself, which is not in the inventory, "
                "and an answer to the survey names it. Give a host of the inventory."
            )
        return found
