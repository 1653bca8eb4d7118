"""A length of time, for a sentence."""

UNITS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


def time_in_words(seconds: float) -> str:
    """Exactly, such as `1 day` or `1 hour 30 minutes`."""
    parts = []
    for unit, size in UNITS.items():
        count, seconds = divmod(seconds, size) if size > 1 else (seconds, 0)
        if count:
            parts.append(f"{count:g} {unit.removesuffix('s') if count == 1 else unit}")
    return " ".join(parts) or "0 seconds"
