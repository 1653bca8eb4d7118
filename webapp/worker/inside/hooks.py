"""The one way in which playdeck changes Ansible's behaviour where no plugin can."""

import functools
from collections.abc import Callable
from typing import Any

Wrapper = Callable[..., Any]


def around(owner: object, method: str) -> Callable[[Wrapper], Wrapper]:
    """Replace a method or function with the decorated one, which gets the original first."""

    def install(wrapper: Wrapper) -> Wrapper:
        original = getattr(owner, method)

        @functools.wraps(original)
        def replacement(*arguments: Any, **keywords: Any) -> Any:
            return wrapper(original, *arguments, **keywords)

        setattr(owner, method, replacement)
        return wrapper

    return install
