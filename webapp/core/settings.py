"""Settings, read from `PLAYDECK_*` environment variables. The manual describes each."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from flask import Flask, current_app
from pydantic import Field, NonNegativeInt, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from webapp.common.sandbox import Sandbox, temporary_folders
from webapp.common.sandbox_trial import why_sandbox_fails
from webapp.core.instance import Instance, StartupError

_CORES = os.cpu_count() or 1


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PLAYDECK_", env_ignore_empty=True)

    instance: Path = Path("instance")
    bind: str = "127.0.0.1:8000"
    url: str | None = None
    key_dirs: Annotated[list[Path] | None, NoDecode] = None

    max_runs: NonNegativeInt = max(4, 2 * _CORES)
    max_side_jobs: PositiveInt = 4
    side_job_timeout: PositiveInt = 120
    fork_servers: NonNegativeInt = 4
    fork_server_idle: PositiveInt = 3600
    default_forks: PositiveInt = min(50, max(5, 5 * _CORES))
    prompt_timeout: NonNegativeInt = 3600

    max_body_bytes: PositiveInt = 16 << 20
    body_timeout: PositiveInt = 60
    max_nesting: Annotated[int, Field(gt=0, le=200)] = 64
    max_yaml_nodes: PositiveInt = 1_000_000
    max_hosts: PositiveInt = 50_000
    max_forks: PositiveInt = 500
    max_queue: PositiveInt = 10_000
    max_streams: PositiveInt = 4000
    max_result_bytes: Annotated[int, Field(ge=1024)] = 16 << 20
    max_run_bytes: Annotated[int, Field(ge=1024)] = 512 << 20
    max_kept_bytes: NonNegativeInt = 100 << 20
    max_kept_files: NonNegativeInt = 1000
    max_tree_bytes: PositiveInt = 128 << 20
    max_tree_files: PositiveInt = 20_000
    database_timeout: PositiveInt = 10

    git_timeout: PositiveInt = 600
    lookup_timeout: PositiveInt = 60
    sandbox: bool | Literal["auto"] = "auto"
    sandbox_readable: Annotated[list[Path], NoDecode] = []
    sandbox_writable: Annotated[list[Path], NoDecode] = []
    sandbox_variables: str = ""

    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_scopes: str = "openid profile email"
    oidc_username_claim: str = "preferred_username"
    oidc_groups_claim: str = "groups"
    oidc_roles: str = ""
    oidc_default_role: str | None = None
    oidc_domains: str = ""
    oidc_token_days: NonNegativeInt = 30
    trusted_proxies: NonNegativeInt = 0

    broker_url: SecretStr | None = None
    node_secret: SecretStr | None = None
    default_queue: str | None = None
    node_timeout: PositiveInt = 60

    retention_days: NonNegativeInt = 0
    retention_runs: NonNegativeInt = 0

    @field_validator("key_dirs", "sandbox_readable", "sandbox_writable", mode="before")
    @classmethod
    def _split_folders(cls, value: object) -> object:
        return [each for each in value.split(":") if each] if isinstance(value, str) else value

    @field_validator("sandbox_readable", "sandbox_writable")
    @classmethod
    def _check_shared(cls, paths: list[Path]) -> list[Path]:
        full = [Path(os.path.abspath(os.path.expanduser(each))) for each in paths]
        for path in full:
            if not os.path.exists(path):
                raise ValueError(f"{path} does not exist")
            if path.resolve() in (Path("/"), *map(Path, temporary_folders())):
                raise ValueError(f"name a folder in {path}, since other runs have their keys there")
        return full

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).netloc):
            raise ValueError("give a whole address, such as https://ops.example.com/playdeck")
        return url

    @cached_property
    def paths(self) -> Instance:
        return Instance(self.instance.expanduser().resolve())

    @property
    def public_url(self) -> str:
        """The address that people use, with no slash at the end."""
        return (self.url or f"http://{self.bind.replace('0.0.0.0', '127.0.0.1')}").rstrip("/")

    def run_url(self, run_id: int) -> str:
        return f"{self.public_url}/runs/{run_id}"

    @property
    def key_folders(self) -> list[Path]:
        folders = self.key_dirs or [self.paths.keys, Path("~/.ssh")]
        return [Path(os.path.expanduser(folder)).resolve() for folder in folders]

    def machines_sandbox(self) -> Sandbox:
        hidden = [str(path) for path in (self.paths.root, *self.key_folders)]
        with suppress(FileNotFoundError):
            hidden += self.paths.backup_places.read_text(errors="surrogateescape").splitlines()
        return Sandbox(
            hidden,
            list(map(str, self.sandbox_readable)),
            list(map(str, self.sandbox_writable)),
            self.sandbox_variables.replace(",", " ").split(),
        )

    def check_sandbox(self) -> None:
        if self.sandbox is True and (cause := why_sandbox_fails(self.machines_sandbox())):
            raise StartupError(f"PLAYDECK_SANDBOX is on, but {cause}")


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        wrong = (
            f"PLAYDECK_{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors()
        )
        raise StartupError("; ".join(wrong)) from None


def this_app() -> Flask:
    """The application itself. `current_app` is a proxy, which a stream or a thread outlives."""
    app: Flask = current_app._get_current_object()  # type: ignore[attr-defined]
    return app


def settings() -> Settings:
    """The settings of the running application."""
    current: Settings = current_app.config["PLAYDECK"]
    return current
