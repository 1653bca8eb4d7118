// The form for a new run: the project's playbooks, the matching hosts, and the curl command.

import { playbooksOf } from "../../api.js";
import { debounced, h } from "../../dom.js";

const form = document.getElementById("form");
const { hosts, inventory, project, what } = form.elements;
const DECIDE_THE_HOSTS = ["what", "hosts", "limit", "inventory", "inventory_text", "inventory_file", "playbook", "plays_file"];

async function offerPlaybooks() {
  if (what.value !== "playbook") return;
  const [name, help] = [project.value, document.getElementById("playbook-help")];
  const { items = [], message } = await playbooksOf(name).catch((error) => error);
  if (name !== project.value) return;
  form.elements.playbook.list.replaceChildren(...items.map((value) => h("option", { value })));
  const choose = (path) => h("button", { type: "button", class: "quiet small", onclick: () => pick(path) }, path);
  help.replaceChildren(message ?? h("span", { class: "actions" }, items.length <= 12 && items.map(choose)));
}

function pick(path) {
  form.elements.playbook.value = path;
  findHosts();
}

// Each look starts Ansible on the server, so wait for a pause in the typing.
const findHosts = debounced(() => htmx.trigger("#matching", "refresh"), 400);

form.addEventListener("input", ({ target }) => {
  if (target === inventory && ["localhost", "all"].includes(hosts.value)) {
    hosts.value = inventory.value ? "all" : "localhost";
  }
  if (target === project || target.name === "what") offerPlaybooks();
  if (DECIDE_THE_HOSTS.includes(target.name)) findHosts();
  document.getElementById("curl").replaceChildren();
});

form.addEventListener("answered", ({ detail: page }) => {
  const place = document.getElementById("curl");
  place.replaceChildren(...page.getElementById("curl").children);
  place.scrollIntoView({ block: "nearest" });
  place.querySelector("[data-copy]").click();
});

offerPlaybooks();
if (inventory.value) findHosts();
