"""Hide what secret questions fall back on.

A template's variable with the name of a secret question was shown in clear, on the template and on
its runs. Only these shown copies change: the sealed originals stay whole.
"""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_REFERENCE = re.compile(r"\s*\{\{.*\}\}\s*", re.DOTALL)


def upgrade() -> None:
    connection = op.get_bind()
    for name, text in connection.execute(sa.text("SELECT name, shown FROM templates")).all():
        shown = json.loads(text)
        own = shown["run"].get("extra_vars", {})
        for question in shown.get("survey", []):
            value = own.get(question["name"])
            is_literal = value not in (None, "") and not _REFERENCE.fullmatch(str(value))
            if question.get("type") == "secret" and is_literal:
                path = f"extra_vars.{question['name']}"
                hide = "UPDATE {0} SET {1} = json_replace({1}, :path, '********') WHERE {2} = :name"
                for statement, json_path in (
                    (hide.format("templates", "shown", "name"), f"$.run.{path}"),
                    (hide.format("runs", "request", "template"), f"$.{path}"),
                ):
                    connection.execute(sa.text(statement), {"path": json_path, "name": name})
