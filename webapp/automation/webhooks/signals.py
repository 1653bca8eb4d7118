"""How the layers above hear about pushes."""

from blinker import Signal

push_arrived = Signal(
    "Sent by a template's name once a delivery has proved genuine, before the template is read. "
    "`read` returns its pushes. A receiver may wait, and commit."
)
