"""Every change that playdeck makes to Ansible's internals. `hooks` makes them.

A required change guards something, or the run cannot be followed without it. If it cannot take
effect, the run is refused. An optional one saves time or improves a message, and gives way.
"""

from enum import Enum
from typing import NamedTuple

_DISPLAY = "ansible.utils.display:Display"
_INVENTORY = "ansible.inventory.manager:InventoryManager"
_PLAYBOOK = "ansible.executor.playbook_executor:PlaybookExecutor"
_STATS = "ansible.executor.stats:AggregateStats"
_TASK_QUEUE = "ansible.executor.task_queue_manager:TaskQueueManager"


class Row(NamedTuple):
    target: str
    """`module:name` or `module:Class.name`."""
    reason: str
    """The rest of a sentence that starts with "playdeck changes this to"."""
    parameters: tuple[str, ...] = ()
    """Those of the target's parameters that the change relies on."""
    is_required: bool = True
    precedes_tasks: bool = False
    """Whether Ansible always calls the target before a play's first task. If it has not by then,
    it has found another way, and the change has had no effect."""
    since: tuple[int, int] = (0, 0)
    """The first ansible-core that needs the change."""
    before: tuple[int, int] = (99, 0)
    """The first that no longer does."""
    only_in_forks: bool = False
    is_tried: bool = True
    """Whether the doctor's trial runs come to it. Other runs check the target when they need it."""

    def applies_to(self, version: tuple[int, int]) -> bool:
        return self.since <= version < self.before


class Change(Enum):
    # Keeping a launch inside its template.
    SECOND_LIMIT = Row(
        f"{_INVENTORY}.get_hosts",
        "keep a launch's limit inside the template's, since Ansible takes only one limit",
        ("pattern", "ignore_limits", "ignore_restrictions"),
        precedes_tasks=True,
    )
    VARIABLES_OF_OTHER_HOSTS = Row(
        "ansible.vars.hostvars:HostVarsVars.__getitem__",
        "stop a run on some hosts from going on without what the others had set",
        is_tried=False,
    )
    LOCALHOST_GUARD = Row(
        f"{_PLAYBOOK}._get_serialized_batches",
        "stop an answer from putting a play on the server itself",
        ("play",),
        precedes_tasks=True,
    )
    DELEGATION_GUARD = Row(
        "ansible.vars.manager:VariableManager.get_delegated_vars_and_hostname",
        "stop an answer from delegating a task to the server itself",
        ("task", "variables"),
    )
    LITERAL_ANSWERS = Row(
        f"{_DISPLAY}.do_var_prompt",
        "keep a prompt's answer from being templated, which would run its lookups on the server",
        ("unsafe", "varname", "default"),
    )
    LITERAL_OPTIONS = Row(
        "ansible.vars.manager:load_options_vars",
        "keep a launch's limit and tags from being templated where a playbook reads them",
        precedes_tasks=True,
        before=(2, 19),
    )

    # Logins and secrets.
    LOGINS = Row(
        f"{_INVENTORY}.parse_sources",
        "give each host its login, which is then in no file and is never templated",
        precedes_tasks=True,
    )
    PASSWORD_VARIABLES = Row(
        "ansible.vars.manager:VariableManager.get_vars",
        "mask the passwords that only Ansible sees, as in a project's group_vars",
        precedes_tasks=True,
    )
    VAULT_CONTENT = Row(
        "ansible.parsing.vault:VaultLib.decrypt_and_get_vault_id",
        "mask whatever Ansible decrypts",
    )
    STATS_SET = Row(
        f"{_STATS}.set_custom_stats",
        "mask an output that a task with `no_log` has set",
        ("which", "what", "host"),
    )
    STATS_ADDED = Row(
        f"{_STATS}.update_custom_stats",
        "mask an output that a task with `no_log` has added to",
        ("which", "what", "host"),
    )
    ANSIBLES_OWN_MASKING = Row(
        "ansible.module_utils._internal._secrets:SecretMasker.register_secret_texts",
        "leave short and common secrets to playdeck, which masks them and spares other words",
        ("secrets",),
        is_required=False,
        since=(2, 22),
    )
    SOURCE_EXCERPTS = Row(
        "ansible._internal._errors._error_utils:SourceContext.__str__",
        "keep an error from quoting a line that may hold a secret",
        since=(2, 19),
    )
    OFFENDING_LINES = Row(
        "ansible.errors:AnsibleError._get_error_lines_from_file",
        "keep an error from quoting a line that may hold a secret",
        ("file_name", "line_number"),
        before=(2, 19),
    )
    NO_WRAPPING = Row(
        "ansible.utils.display:textwrap",
        "keep a warning from breaking a secret into lines, which masking would miss",
        before=(2, 19),
    )
    WARNINGS_AND_ERRORS = Row(
        f"{_DISPLAY}.display",
        "hide a password that a warning or an error repeats, as in `password=...`",
    )
    SHARED_MEMORY_PREFIX = Row(
        "multiprocessing.shared_memory:_SHM_NAME_PREFIX",
        "find and remove the memory in which a killed Ansible has left an SSH password",
    )
    SHARED_MEMORY_NAME_LENGTH = Row(
        "multiprocessing.shared_memory:_SHM_SAFE_NAME_LENGTH",
        "make room for the run's own prefix in the name of that memory",
    )
    OWN_FILES_ARE_PLAIN = Row(
        "ansible.parsing.dataloader:DataLoader._decrypt_if_vault_data",
        "keep ansible-core 2.22 from masking every word of a playbook that playdeck has vaulted",
        ("b_data",),
        is_required=False,
        since=(2, 19),
    )
    VAULT_PASSWORD_FILE = Row(
        "ansible.constants:DEFAULT_VAULT_PASSWORD_FILE",
        "stop looking for a missing password file when a credential gives the password",
        is_required=False,
    )
    VAULT_IDENTITIES = Row(
        "ansible.constants:DEFAULT_VAULT_IDENTITY_LIST",
        "stop looking or asking for the password of a vault id that a credential gives",
        is_required=False,
    )

    # Connections.
    PERSISTENT_HELPER_FOLDER = Row(
        "ansible.constants:ANSIBLE_CONNECTION_PATH",
        "give network connections the run's host keys and agent",
        before=(2, 18),
    )
    SSH_PROGRAMS = Row(
        "ansible.plugins.connection:ConnectionBase.get_option",
        "make an ssh that is named by its path, as /usr/bin/ssh, follow the policy for host keys",
        ("option",),
    )
    COMMANDS_ON_HOSTS = Row(
        "ansible.plugins.action:ActionBase._execute_module",
        "make up for pipelining: end a canceled command, and give sudo a terminal if it wants one",
    )
    PARAMIKO = Row(
        "paramiko:SSHClient.connect",
        "give paramiko the run's host keys and agent, once something imports it",
        is_tried=False,
    )
    LIBSSH = Row(
        "pylibsshext.session:Session",
        "give libssh the run's host keys and agent, once something imports it",
        is_tried=False,
    )

    # Keeping what a terminal would keep.
    GENERATED_PASSWORDS = Row(
        "ansible.plugins.lookup:LookupBase.__init__",
        "keep the files of the `password` lookup, by giving that plugin its paths and its seeds",
    )
    FOLDER_OF_A_PLAYBOOK = Row(
        "ansible.parsing.dataloader:DataLoader.set_basedir",
        "run a generated playbook in a project's own folder, without writing it there",
        is_tried=False,
    )
    PATH_OF_A_PLAYBOOK = Row(
        "ansible.parsing.dataloader:DataLoader.path_dwim",
        "find that playbook, which Ansible looks for in its folder",
        is_tried=False,
    )
    INVENTORY_CACHE_KEY = Row(
        "ansible.plugins.inventory:Cacheable.get_cache_key",
        "key an inventory's cache by its content and environment, not by the run's folder",
        ("path",),
        is_tried=False,
    )
    INVENTORY_CACHE_FOLDER = Row(
        "ansible.plugins.inventory:get_cache_plugin",
        "keep a cache whose folder a plugin's own file names, and which would end with the run",
        ("plugin_name",),
        is_tried=False,
    )

    # Never waiting at a terminal.
    PROMPTS = Row(
        f"{_DISPLAY}.prompt", "send a question to the run's page and the API", ("msg", "private")
    )
    PAUSES = Row(
        f"{_DISPLAY}.prompt_until",
        "send the question of `pause` to the run's page and the API",
        ("msg", "private", "seconds"),
    )
    NO_DEBUGGER = Row(
        "ansible.plugins.strategy:Debugger.cmdloop",
        "skip the task debugger, which would wait for ever",
    )

    # Reporting.
    TEXT_OF_EVENTS = Row(
        f"{_TASK_QUEUE}.send_callback",
        "keep what a callback prints together with its event, and show the reporter the run",
        precedes_tasks=True,
    )
    FINISHED_HOSTS = Row(
        f"{_TASK_QUEUE}.run",
        "learn which hosts came to the end of a play, which the recap does not say",
        ("play",),
        precedes_tasks=True,
    )
    HOSTS_OF_A_TASK = Row(
        "ansible.plugins.strategy.linear:StrategyModule._get_next_task_lockstep",
        "show a task as running only on the hosts that it is for, as in a `rescue` section",
        ("hosts",),
        is_required=False,
    )
    FILES_BEFORE = Row(
        "ansible.plugins.action:ActionBase._execute_remote_stat",
        "keep an apply from replacing a file that was edited after its dry run, with no diff",
        ("all_vars",),
        is_tried=False,
    )
    FILES_BEFORE_A_MODULE = Row(
        "ansible.plugins.action:ActionBase.run",
        "look at the files that a module of a dry run would change without showing a diff",
        is_tried=False,
    )
    BAD_INVENTORY = Row(
        f"{_INVENTORY}.parse_sources",
        "tell a bad inventory from a bad playbook",
    )
    BAD_INVENTORY_CAUSE = Row(
        f"{_DISPLAY}.error_as_warning",
        "name what is wrong with an inventory without quoting it, since it may hold a password",
        ("msg", "exception"),
        since=(2, 19),
    )
    BAD_INVENTORY_WARNING = Row(
        f"{_DISPLAY}.warning",
        "name what is wrong with an inventory without quoting it, since it may hold a password",
        before=(2, 19),
    )

    # What a request asks for.
    PREVIEW = Row(f"{_PLAYBOOK}.run", "list a playbook's hosts and tasks as data")

    # Forking. A fork server that cannot make a required one leaves its runs to start cold.
    UNIQUE_IDS = Row(
        "ansible.utils.vars:random_int", "give each forked run its own ids", only_in_forks=True
    )
    MODULE_LOCKS = Row(
        "ansible.executor.action_write_locks:action_write_locks",
        "keep a killed run from leaving a lock held that every later one would wait for",
        before=(2, 19),
        only_in_forks=True,
    )
    KEY_FILE_OF_PLAYS = Row(
        "ansible.playbook.play_context:PlayContext.private_key_file.default",
        "make a relative `private_key_file` lead into a forked run's own checkout",
        only_in_forks=True,
    )
    CONFIG_FILE = Row(
        "ansible.constants:config",
        "have a forked run read its own ansible.cfg, and take the paths among its settings from it",
        only_in_forks=True,
    )
    LOG_FILE = Row(
        "logging:root", "have a forked run write to its own `log_path`", only_in_forks=True
    )
    PROCESS_KEY = Row(
        "multiprocessing.process:_current_process.authkey",
        "give each forked run its own key for talking to its forks",
        only_in_forks=True,
    )
    LOADED_PLUGINS = Row(
        "sys:modules",
        "forget the plugins that a fork server has loaded, so that a project's own still win",
        only_in_forks=True,
    )
    LOADED_FRAGMENTS = Row(
        "ansible.plugins.loader:fragment_loader",
        "forget the pieces of plugins' documentation that a fork server has loaded",
        only_in_forks=True,
    )
    GIVEN_WARNINGS = Row(
        "ansible.utils.display:Display",
        "forget the warnings that a fork server has given, which a run would not get again",
        only_in_forks=True,
    )
    PLUGIN_OPTIONS = Row(
        "ansible.plugins.loader:PluginLoader._load_config_defs",
        "read the options of each built-in plugin once, not for every task",
        ("name", "module", "path"),
        is_required=False,
        only_in_forks=True,
    )

    # Saving time.
    ROUTING_CACHE = Row(
        "ansible.utils.collection_loader._collection_finder:_meta_yml_to_dict",
        "parse each collection's meta/runtime.yml once, not in every run",
        is_required=False,
    )
    PAYLOAD_CACHE = Row(
        "ansible.executor.module_common:_find_module_utils",
        "zip each built-in module once, not in every run",
        ("module_name",),
        is_required=False,
        since=(2, 19),
    )
    COMPILED_TEMPLATES = Row(
        "jinja2.environment:Environment._compile",
        "compile a template's Python code once, not for each item of a loop",
        ("source", "filename"),
        is_required=False,
    )


TRACE_VARIABLE = "PLAYDECK_TRACE"
"""For `playdeck doctor`: a file that gets the name of each change that takes effect."""
