"""What a process can ask of Linux for itself."""

import ctypes
import os

_PR_SET_NAME, _PR_SET_CHILD_SUBREAPER = 15, 36
_MFD_CLOEXEC = 1
_libc = ctypes.CDLL(None, use_errno=True)
_libc.getenv.restype = ctypes.c_void_p


def adopt_orphans() -> None:
    """Become the parent of every descendant whose own parent exits."""
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def memory_file(name: str) -> int:
    """A descriptor of a file that is on no disk. Not every Python has `os.memfd_create`."""
    if (descriptor := int(_libc.memfd_create(name.encode(), _MFD_CLOEXEC))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), name)
    return descriptor


def set_name(name: str) -> None:
    """As `top` shows it. A fork keeps its parent's command line."""
    _libc.prctl(_PR_SET_NAME, name.encode(), 0, 0, 0)


def rewrite_variable(name: str, value: str) -> None:
    """Change a variable that the process was started with, also where others read it, in /proc."""
    old, new = os.fsencode(os.environ[name]), os.fsencode(value)
    if len(new) != len(old):
        raise ValueError(f"{value} does not fit in the place of {name}.")
    ctypes.memmove(_libc.getenv(name.encode()), new, len(new))
