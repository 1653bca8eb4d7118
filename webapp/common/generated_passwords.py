MOST_HOSTS = 200
"""How many of a password's hosts are noted."""


def password_in(content: str) -> str:
    """Of a file of the `password` lookup. With `encrypt`, Ansible writes the salt after it."""
    return content.rstrip().partition(" salt=")[0]
