"""How the layers above hear about templates. The template's name is the sender."""

from blinker import Signal

template_checked = Signal(
    "Sent with its `survey` before a template is saved. A receiver returns a list of warnings."
)
launch_refused = Signal(
    "Sent with `origin`, `cause` and `environment` when a schedule or a webhook cannot launch. "
    "What a receiver writes is committed with the record of the refusal."
)
