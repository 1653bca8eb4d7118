// The form for a new run: the project's files, the matching hosts, and the curl command.

import { debounced } from "../../dom.js";
import { offer } from "../../resources/projects/offers.js";

const form = document.getElementById("form");
const { hosts, inventory, inventory_paths: paths, playbook, project, what } = form.elements;
const DECIDE_THE_HOSTS = [
  "what", "hosts", "limit", "inventory", "inventory_text", "inventory_file", "inventory_paths",
  "project", "ref", "playbook", "plays_file",
];

function offerFiles() {
  if (what.value === "playbook" && !project.value) project.value = "default";
  if (what.value === "playbook") offer(playbook, project, "playbooks");
  if (inventory.value === ":project") offer(paths, project, "inventories");
}

// Each look starts Ansible on the server, so wait for a pause in the typing.
const findHosts = debounced(() => htmx.trigger("#matching", "refresh"), 400);

form.addEventListener("input", ({ target }) => {
  if (target === inventory && ["localhost", "all"].includes(hosts.value)) {
    hosts.value = inventory.value ? "all" : "localhost";
  }
  if (["project", "what", "inventory"].includes(target.name)) offerFiles();
  if (DECIDE_THE_HOSTS.includes(target.name)) findHosts();
  document.getElementById("curl").replaceChildren();
});

form.addEventListener("answered", ({ detail: page }) => {
  const place = document.getElementById("curl");
  place.replaceChildren(...page.getElementById("curl").children);
  place.scrollIntoView({ block: "nearest" });
  place.querySelector("[data-copy]").click();
});

offerFiles();
if (inventory.value) findHosts();
