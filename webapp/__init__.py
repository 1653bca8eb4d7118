"""playdeck: a small Ansible server."""

import os
import sys

__version__ = "0.5.0"

# A wheel has the client beside this package. In a checkout it is a distribution of its own.
_CLIENT = os.path.join(os.path.dirname(os.path.dirname(__file__)), "client")
if _CLIENT not in sys.path and os.path.isdir(os.path.join(_CLIENT, "playdeck")):
    sys.path.insert(0, _CLIENT)
