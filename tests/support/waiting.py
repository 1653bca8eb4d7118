import time

PATIENCE = 90


def wait_for(condition, what="the condition", seconds=PATIENCE):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.03)
    return value
