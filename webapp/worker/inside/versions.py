"""What differs between the versions of ansible-core, apart from the targets in `changes`.

2.19 reversed the rule for templates. Before it, Ansible templates all text that is not marked as
unsafe. Since then, it templates only text that is marked as trusted.
"""

import re
from typing import Any, NamedTuple

from ansible.errors import AnsibleError, AnsibleOptionsError, AnsibleParserError
from ansible.parsing.dataloader import DataLoader
from ansible.release import __version__
from ansible.template import Templar

from webapp.common.ansible_versions import minor_version

VERSION = minor_version(__version__)
_MARKS_TRUST = VERSION >= (2, 19)

if _MARKS_TRUST:
    from ansible._internal._datatag._tags import Origin
    from ansible.template import is_trusted_as_template, trust_as_template
else:
    from ansible.utils.unsafe_proxy import AnsibleUnsafe, wrap_var


class TaskResult(NamedTuple):
    task: Any
    host: Any
    result: Any


def task_result(given: Any) -> TaskResult:
    """The parts of what a callback is given."""
    if _MARKS_TRUST:
        return TaskResult(given.task, given.host, given.result)
    return TaskResult(given._task, given._host, given._result)


def literal(value: Any) -> Any:
    """The value, in a form that Ansible never templates."""
    return value if _MARKS_TRUST else wrap_var(value)


def may_be_templated(value: Any) -> bool:
    if _MARKS_TRUST:
        return bool(is_trusted_as_template(value))
    return isinstance(value, str) and not isinstance(value, AnsibleUnsafe)


def query(name: str, terms: list[str], options: dict[str, Any]) -> Any:
    """Ask a lookup plugin, and template neither its terms nor its options."""
    if not _MARKS_TRUST:
        return Templar(DataLoader())._query_lookup(name, *literal(terms), **literal(options))
    templar = Templar(DataLoader(), {"name_": name, "terms_": terms, "options_": options})
    return templar.evaluate_expression(trust_as_template("query(name_, *terms_, **options_)"))


def place_of(source: Any) -> tuple[str | None, int | None]:
    """The file and the line that an error's `obj` came from."""
    if not _MARKS_TRUST:
        path, line, _ = getattr(source, "ansible_pos", (None, None, None))
        return path, line
    origin = source if source is None or hasattr(source, "line_num") else Origin.get_tag(source)
    return (origin.path, origin.line_num) if origin else (None, None)


def words_of(error: BaseException) -> str:
    """An error's message, without the lines of its file."""
    if _MARKS_TRUST:
        return str(error)
    text = str(error).partition("\nThe error appears to be in")[0].strip()
    # It also tries every YAML file as JSON, and says first why that failed.
    return re.sub(r"(?s)We were unable to read either .*?(?=Syntax Error while)", "", text)


def show_error(display: Any, error: AnsibleError) -> int:
    """Print it as ansible-playbook does, and return the exit code."""
    if _MARKS_TRUST:
        display.error(error)
        return int(error._exit_code)
    display.error(str(error), wrap_text=False)
    if isinstance(error, AnsibleOptionsError):
        return 5
    return 4 if isinstance(error, AnsibleParserError) else 1


def action_of(task: Any) -> str:
    """Without its collection, as in `copy`."""
    return str(task.action).rpartition(".")[2]
