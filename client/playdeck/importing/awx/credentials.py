"""AWX's credentials. A type is known by its injectors, which say where each input goes."""

import re
from typing import Any

from playdeck.importing.awx.export import ENCRYPTED, Export, in_words, key_of, name_of
from playdeck.importing.outcome import Body, LeftOut, Outcome, Topic, one_line

_LOGIN = {
    "username": "username",
    "password": "password",
    "ssh_key_data": "ssh_key",
    "ssh_key_unlock": "passphrase",
    "ssh_public_key_data": "ssh_certificate",
    "become_method": "become_method",
    "become_username": "become_user",
    "become_password": "become_password",
}
_NO_SECRET = ("username", "become_method", "become_user")


def _env(**inputs: str) -> Body:
    return {"env": {name: f"{{{{ {each} }}}}" for name, each in inputs.items()}}


def _with_file(injectors: Body, name: str, text: str) -> Body:
    return {"env": injectors["env"] | {name: "{{ tower.filename }}"}, "file": {"template": text}}


# An export leaves the built-in types out.
_BUILT_IN: dict[str, Body] = {
    "Amazon Web Services": _env(
        AWS_ACCESS_KEY_ID="username",
        AWS_SECRET_ACCESS_KEY="password",
        AWS_SECURITY_TOKEN="security_token",
        AWS_SESSION_TOKEN="security_token",
    ),
    "Microsoft Azure Resource Manager": _env(
        AZURE_SUBSCRIPTION_ID="subscription",
        AZURE_CLIENT_ID="client",
        AZURE_SECRET="secret",
        AZURE_TENANT="tenant",
        AZURE_AD_USER="username",
        AZURE_PASSWORD="password",
        AZURE_CLOUD_ENVIRONMENT="cloud_environment",
    ),
    "VMware vCenter": _env(VMWARE_HOST="host", VMWARE_USER="username", VMWARE_PASSWORD="password"),
    "Red Hat Satellite 6": _env(
        FOREMAN_SERVER="host", FOREMAN_USER="username", FOREMAN_PASSWORD="password"
    ),
    "Google Compute Engine": _with_file(
        {"env": _env(GCP_PROJECT="project")["env"] | {"GCP_AUTH_KIND": "serviceaccount"}},
        "GCP_SERVICE_ACCOUNT_FILE",
        "{{ service_account_json }}",
    ),
    "OpenStack": _with_file(_env(), "OS_CLIENT_CONFIG_FILE", "{{ clouds_yaml }}"),
    "OpenShift or Kubernetes API Bearer Token": _with_file(
        _env(
            K8S_AUTH_HOST="host", K8S_AUTH_API_KEY="bearer_token", K8S_AUTH_VERIFY_SSL="verify_ssl"
        ),
        "K8S_AUTH_SSL_CA_CERT",
        "{{ ssl_ca_cert }}",
    ),
    "Network": _with_file(
        _env(
            ANSIBLE_NET_USERNAME="username",
            ANSIBLE_NET_PASSWORD="password",
            ANSIBLE_NET_AUTHORIZE="authorize",
            ANSIBLE_NET_AUTH_PASS="authorize_password",
        ),
        "ANSIBLE_NET_SSH_KEYFILE",
        "{{ ssh_key_data }}",
    ),
}
_WHOLE_FILES = {"service_account_json": ENCRYPTED, "clouds_yaml": ENCRYPTED}
_NO_USE_HERE = {
    "external": "Give each secret that it served as a reference to the store.",
    "galaxy": (
        "If a Galaxy server needs a token, put that in the `env` of the project's credential."
    ),
    "registry": "Runs here use no container images.",
}
_INPUT = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_FILE = re.compile(r"\{\{\s*(?:tower|awx)\.filename(\.\w+)?\s*\}\}")
_JINJA = re.compile(r"\{[{%]")


class Credentials:
    def __init__(self, export: Export, outcome: Outcome) -> None:
        self._export, self._outcome = export, outcome
        self.variables: dict[str, Body] = {}
        """By credential, the variables that a template must set to the paths of its files."""

    def carry(self, credential: Body | None) -> str | None:
        """It takes a reference too. One that is not in the files gets only secrets to supply."""
        if credential is None:
            return None
        if not self._outcome.saved("credentials", key := key_of(credential)):
            found = self._export.find("credentials", credential) or credential
            with self._outcome.carrying(in_words(found)):
                name = name_of("credentials", found, self._outcome)
                body = self._body(name, found)
                if not any(body.values()):
                    raise LeftOut("It holds nothing that a run gets.")
                self._outcome.add("credentials", name, body)
        return self._outcome.saved("credentials", key)

    def _body(self, name: str, credential: Body) -> Body:
        kind, inputs = credential["credential_type"], credential.get("inputs") or {}
        custom = self._export.find("credential_types", kind)
        injectors = (custom.get("injectors") or {}) if custom else _BUILT_IN.get(kind["name"])
        if "natural_key" not in credential:
            text = "It is not in these files. Export it too, or complete it by hand."
            self._outcome.note(Topic.DIFFERENT, in_words(credential), text)
            named = ["ssh_key_data", "vault_password", *_INPUT.findall(str(injectors))]
            inputs = dict.fromkeys(named, ENCRYPTED)
        if "ASK" in inputs.values():
            text = "AWX asked for a password of it at each launch. Here that is stored."
            self._outcome.note(Topic.DIFFERENT, in_words(credential), text)
            inputs = {k: ENCRYPTED if v == "ASK" else v for k, v in inputs.items()}
        if kind.get("kind") in ("ssh", "scm"):
            login = {field: inputs[each] for each, field in _LOGIN.items() if inputs.get(each)}
            return {k: v if k in _NO_SECRET else self._secret(name, k, v) for k, v in login.items()}
        if kind.get("kind") == "vault":
            label = re.sub(r"[^\w.-]", "_", inputs.get("vault_id") or "default", flags=re.ASCII)
            password = inputs.get("vault_password", ENCRYPTED)
            return {
                "vault_passwords": {label: self._secret(name, f"vault_passwords.{label}", password)}
            }
        if injectors is None:
            unknown = (
                "If it is your own, export it too. Or save what runs need as `env` or `files`."
            )
            advice = _NO_USE_HERE.get(kind.get("kind"), unknown)
            raise LeftOut(f"Its type, {one_line(kind['name'])}, has no form here. {advice}")
        fields = (custom.get("inputs") or {}).get("fields", []) if custom else []
        unset = {
            f["id"]: f.get("default", False if f.get("type") == "boolean" else "") for f in fields
        }
        return self._injected(name, injectors, _WHOLE_FILES | unset | inputs)

    def _injected(self, name: str, injectors: Body, inputs: Body) -> Body:
        body: dict[str, Body] = {"env": {}, "vars": {}, "files": {}}
        files = {k.removeprefix("template"): v for k, v in (injectors.get("file") or {}).items()}
        for group, part in (("env", "env"), ("vars", "extra_vars")):
            for variable, text in (injectors.get(part) or {}).items():
                if not (
                    isinstance(text, str)
                    and re.fullmatch(r"(?i)(?!playdeck_)[a-z_]\w*", variable, re.ASCII)
                ):
                    why = (
                        f"{one_line(variable)}, since a credential holds only text, under a plain "
                        "name."
                    )
                    self._outcome.note(Topic.LEFT_OUT, f"credential {name}", why)
                elif (file := _FILE.fullmatch(text.strip())) and (file[1] or "") in files:
                    holder = variable if group == "env" else f"{variable.upper()}_PATH"
                    body["files"][holder] = files[file[1] or ""]
                    if group == "vars":
                        path = f"{{{{ lookup('env', '{holder}') }}}}"
                        self.variables.setdefault(name, {})[variable] = path
                else:
                    body[group][variable] = text
        return {
            group: {
                variable: filled
                for variable, text in texts.items()
                if (filled := self._filled(name, f"{group}.{variable}", text, inputs))
            }
            for group, texts in body.items()
        }

    def _filled(self, name: str, field: str, text: str, inputs: Body) -> str:
        def plain_value(found: re.Match[str]) -> str:
            value = inputs.get(found[1], "")
            return found[0] if value == ENCRYPTED else str(value)

        filled = _INPUT.sub(plain_value, text)
        needs_secret = any(inputs.get(each) == ENCRYPTED for each in _INPUT.findall(text))
        if not (needs_secret or _JINJA.search(_INPUT.sub("", text))):
            if filled and not field.startswith("files."):
                why = (
                    "It was no secret, but here it is masked in logs. If that garbles them, move "
                    "it to the template's `run.extra_vars` or the play's `environment`."
                )
                self._outcome.note(Topic.DIFFERENT, f"credentials.{name}.{field}", why)
            return filled
        if alone := _INPUT.fullmatch(filled.strip()):
            return self._outcome.secret(f"credentials.{name}.{field}", f"Its {alone[1]}.")
        return self._outcome.secret(f"credentials.{name}.{field}", f"AWX made it from {filled!r}.")

    def _secret(self, name: str, field: str, value: Any) -> Any:
        what = "AWX does not export it."
        return (
            self._outcome.secret(f"credentials.{name}.{field}", what)
            if value == ENCRYPTED
            else value
        )
