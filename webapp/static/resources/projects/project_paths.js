// Offering a project's playbooks and inventories beside a form's field.

import { api } from "../../api.js";
import { h } from "../../dom.js";

const MOST_BUTTONS = 12;

/** The paths of one `kind`, playbooks or inventories, and a message if they cannot be listed. */
export async function pathsIn(project, kind) {
  if (!project) return { paths: [], message: "Choose a project first." };
  const address = `/projects/${encodeURIComponent(project)}/${kind}?per_page=1000`;
  const { items = [], message } = await api(address).catch((error) => error);
  return { paths: items.map((each) => each.path ?? each), message };
}

/** Fills the field's suggestions and its line of help. A button puts its path in the field. */
export async function offer(field, project, kind) {
  const name = project.value;
  const { paths, message } = await pathsIn(name, kind);
  if (name !== project.value) return;
  field.list?.replaceChildren(...paths.map((value) => h("option", { value })));
  const isList = field.type === "textarea";
  const button = (path) => h("button", { type: "button", class: "quiet small", onclick: () => put(field, path) }, path);
  const list = () => h("select", { "aria-label": `Add one of the project's ${kind}`, onchange: ({ target }) => put(field, target.value, isList) },
    ["", ...paths].map((value) => h("option", { value }, value || "Add one…")));
  const choices = paths.length <= MOST_BUTTONS
    ? [...paths.map(button), isList && paths.length > 1 && list()]
    : !field.list && list();
  document.getElementById(`${field.name}-help`).replaceChildren(message ?? h("span", { class: "actions" }, choices));
}

// A button replaces, so that nobody runs on production and staging together by accident.
function put(field, path, adds = false) {
  const others = adds ? field.value.split("\n").filter((line) => line.trim() && line !== path) : [];
  field.value = [...others, path].join("\n").trim();
  field.dispatchEvent(new Event("input", { bubbles: true }));
}
