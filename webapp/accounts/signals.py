"""How the layers above hear about users. A receiver is called inside the change's transaction."""

from blinker import Signal

user_deleted = Signal("The user's name is the sender, and `by` is who deletes them.")
