// The form for a new run: the project's files, the matching hosts, and the curl command.

import { debounced, h } from "../../dom.js";
import { offer } from "../../resources/projects/project_paths.js";

const form = document.getElementById("form");
const { hosts, inventory, inventory_paths: paths, playbook, project, what } = form.elements;
const matching = document.getElementById("matching");
// Any other field may decide the hosts: a variable, a vault password, the node that looks.
const CANNOT_CHANGE_THE_HOSTS = [
  "module", "args", "literal_args", "async", "poll", "tasks", "name", "check", "diff", "become",
  "become_user", "verbosity", "forks", "timeout", "exclusive", "force_handlers", "gather_facts",
  "not_before", "keep_files",
];
let isOutdated = false;
let isProjectOurs = false; // Whether this script chose it, and not the reader.

function offerFiles() {
  if (form.elements.tree) return; // The files are the tree's, whatever the project has.
  if (what.value === "playbook" && !project.value) [project.value, isProjectOurs] = ["default", true];
  else if (what.value !== "playbook" && isProjectOurs) [project.value, isProjectOurs] = ["", false];
  if (what.value === "playbook") offer(playbook, project, "playbooks");
  if (inventory.value === ":project") offer(paths, project, "inventories");
}

// Each look starts Ansible on the server, so wait for a pause in the typing.
const lookSoon = debounced(() => htmx.trigger(matching, "refresh"), 400);

function findHosts() {
  isOutdated = true;
  say("Looking for the hosts…");
  lookSoon();
}

function say(text) {
  matching.replaceChildren(h("span", { class: "muted" }, text));
}

matching.addEventListener("htmx:beforeRequest", () => (isOutdated = false));
matching.addEventListener("htmx:beforeSwap", (event) => isOutdated && event.preventDefault());
matching.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (!isOutdated && detail.xhr.status !== 200) say("The hosts are not known. The server did not say.");
});

form.addEventListener("input", ({ target }) => {
  if (target === inventory && ["localhost", "all"].includes(hosts.value)) {
    hosts.value = inventory.value ? "all" : "localhost";
  }
  if (target === project) isProjectOurs = false;
  if (["project", "what", "inventory"].includes(target.name)) offerFiles();
  if (target.name && !CANNOT_CHANGE_THE_HOSTS.includes(target.name)) findHosts();
  document.getElementById("curl").replaceChildren();
});

form.addEventListener("answered", ({ detail: page }) => {
  const place = document.getElementById("curl");
  place.replaceChildren(...page.getElementById("curl").children);
  place.scrollIntoView({ block: "nearest" });
  place.querySelector("[data-copy]").click();
});

offerFiles();
if (inventory.value || form.elements.from) findHosts();
