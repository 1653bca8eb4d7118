// The form of an inventory: the inventories that the chosen project has.

import { offer } from "../projects/project_paths.js";

const form = document.getElementById("form");
const { path, project, source } = form.elements;

function offerInventories() {
  if (source.value === "project") offer(path, project, "inventories");
}

form.addEventListener("input", ({ target }) => {
  if (target === project || target.name === "source") offerInventories();
});
offerInventories();
