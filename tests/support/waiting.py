import time

PATIENCE = 90


def wait_for(condition, what="the condition", seconds=PATIENCE):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    pause = 0.03
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        # Each look takes a core from what is being waited for.
        pause = min(pause * 1.3, 0.25)
    return value
