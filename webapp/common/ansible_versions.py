"""The versions of ansible-core that a run may use."""

OLDEST, NEWEST = (2, 16), (2, 22)
RANGE = "{}.{} to {}.{}".format(*OLDEST, *NEWEST)
REQUIREMENT = "ansible-core>={}.{},<{}.{}".format(*OLDEST, NEWEST[0], NEWEST[1] + 1)


def minor_version(version: str) -> tuple[int, int]:
    major, minor = version.split(".")[:2]
    return int(major), int(minor)
