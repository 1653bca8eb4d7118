"""How the layers above hear about runs. The run is the sender.

A receiver is called inside the transaction that stores the change, so what it writes is committed
with it. Connect it in the feature's `receivers` module.
"""

from blinker import Signal

run_accepted = Signal("Sent when a new run is stored: queued, or waiting for approval.")
events_stored = Signal("Sent in the engine with `events`, the next batch of a run's events.")
run_ended = Signal("Sent in the engine once the run has its final status.")
runs_moved = Signal("Sent with `run_ids`, and no sender, when runs have come into an environment.")
apply_refused = Signal("Sent by a first dry run when its apply cannot be launched.")
