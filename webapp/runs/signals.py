"""How other features hear about runs. The run is the sender.

Receivers are called in the engine, inside the transaction that stores the change, so what they
write is committed with it. Connect them in a feature's `chores` module, which the engine loads.
"""

from blinker import Signal

events_stored = Signal("Sent with `events`, the next batch of a run's events.")
run_ended = Signal("Sent once the run has its final status.")
