import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command

from webapp import features
from webapp.core.instance import StartupError
from webapp.core.storage import schema

REBUILD_USERS = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{last}"

def upgrade():
    with op.batch_alter_table("users", recreate="always") as users:
        users.add_column(sa.Column("added", sa.String))
    {then}
"""


def query(database, statement):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def database(tmp_path):
    schema.migrate(path := tmp_path / "playdeck.db")
    query(
        path, "INSERT INTO users (id, name, role, disabled, created_at) VALUES (1, 'a', '', 0, '')"
    )
    query(path, "INSERT INTO tokens (user_id, name, digest, created_at) VALUES (1, 't', 'd', '')")
    return path


@pytest.fixture
def add_migration(database, tmp_path, monkeypatch):
    def add(then=""):
        folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
        text = REBUILD_USERS.format(last=schema.known_revisions()[-1], then=then)
        (folder / "versions" / "9000_later.py").write_text(text)
        monkeypatch.setattr(schema, "MIGRATIONS", folder)

    return add


def test_the_migrations_give_the_schema_of_the_models(database):
    features.load()
    engine = sa.create_engine(f"sqlite:///{database}", poolclass=sa.NullPool)
    with engine.connect() as connection:
        command.check(schema.alembic_config(connection))  # Raises on any difference.
    assert schema.stored_revision(database) == schema.known_revisions()[-1]


def test_a_migration_backs_up_first_and_keeps_a_rebuilt_tables_children(database, add_migration):
    before = schema.stored_revision(database)
    add_migration()

    schema.migrate(database)

    assert query(database, "SELECT name FROM tokens") == [("t",)]
    assert schema.stored_revision(database) == "9000"
    assert schema.stored_revision(database.with_name("playdeck.db.before-9000")) == before


def test_a_migration_that_breaks_a_reference_is_undone(database, add_migration):
    add_migration(then='op.execute("DELETE FROM users")')

    with pytest.raises(StartupError, match="undone"):
        schema.migrate(database)

    assert "added" not in str(query(database, "PRAGMA table_info(users)"))
    assert query(database, "SELECT name FROM users") == [("a",)]


def test_the_server_refuses_a_newer_database_and_says_why(new_server):
    server = new_server()
    server.instance.mkdir()
    (server.instance / "secret.key").touch()
    server.sql("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")

    assert server.launch().process.wait(90) != 0
    assert "written by a newer playdeck" in server.log_text()
