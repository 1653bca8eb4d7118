// A form's long texts: loading a chosen file into one, and warning of what YAML would change.

import { csrfToken, root } from "./api.js";
import { debounced, h } from "./dom.js";

const MOST_BYTES = 1 << 20;

/** Null for what only the server can read or explain, such as UTF-16. */
function decode(bytes) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    return text.includes("\0") ? null : text;
  } catch {
    return null;
  }
}

function showWarnings(field, ...warnings) {
  const place = field.closest(".field");
  place.querySelector(".warnings")?.remove();
  if (warnings.length) place.append(h("div", { class: "warnings", role: "status" }, warnings));
}

async function load(upload) {
  const [file] = upload.files;
  showWarnings(upload);
  delete upload.dataset.loaded;
  if (!file) return;
  const text = file.size > MOST_BYTES ? null : decode(new Uint8Array(await file.arrayBuffer()));
  if (upload.files[0] !== file) return;
  if (text === null) {
    showWarnings(upload, h("p", {}, "This file cannot be shown here. It is sent in place of the text, unless you edit that."));
    return;
  }
  const field = upload.form.elements[upload.dataset.into];
  field.value = text;
  upload.dataset.loaded = "true";
  field.dispatchEvent(new CustomEvent("input", { bubbles: true, detail: upload }));
}

/** The server takes a file before the text, so the file goes when the text is edited. */
function dropUpload(field) {
  for (const upload of field.form.querySelectorAll("[data-into]")) {
    if (upload.dataset.into !== field.name) continue;
    upload.value = "";
    showWarnings(upload);
  }
}

async function warnOfYaml(field) {
  const text = field.value;
  if (text.length > MOST_BYTES) return;
  const body = new FormData();
  body.set("kind", field.dataset.yaml);
  body.set("text", text);
  const request = { method: "POST", body, headers: { "X-CSRFToken": csrfToken }, redirect: "manual" };
  const response = text ? await fetch(`${root}/typed-values`, request).catch(() => null) : null;
  const page = new DOMParser().parseFromString(response?.ok ? await response.text() : "", "text/html");
  if (field.value === text) showWarnings(field, ...page.body.children);
}

document.addEventListener("change", ({ target }) => target.dataset.into && load(target));
document.addEventListener("input", ({ target, detail: fromUpload }) => {
  if (!target.matches("form textarea")) return;
  if (!fromUpload) dropUpload(target);
  if ("yaml" in target.dataset) (target.warnSoon ??= debounced(() => warnOfYaml(target), 300))();
});
