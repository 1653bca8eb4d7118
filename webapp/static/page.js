// What every page does.

import { csrfToken, root } from "./api.js";
import { showOffline, signature } from "./dom.js";
import "./forms.js";
import "./text-fields.js";
import { showTimes } from "./times.js";

async function copy(button) {
  const text = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(text);
  // The clipboard API is missing on plain HTTP.
  const done = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
  button.textContent = done || document.execCommand("copy") ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function keepFresh(part) {
  let last = signature(part);
  let opened = [];
  const refresh = () => document.hidden || htmx.trigger(part, "refresh");
  setInterval(refresh, part.dataset.live * 1000);
  document.addEventListener("visibilitychange", refresh);
  part.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => showOffline(!xhr.status || xhr.status > 500));
  part.addEventListener("htmx:beforeSwap", ({ detail }) => {
    // A swap would take away the reader's selection, and their focus unless it has an id.
    const focused = document.activeElement;
    const selecting = !getSelection().isCollapsed && part.contains(getSelection().anchorNode);
    const busy = selecting || (part.contains(focused) && !focused.id && focused.matches(":focus-visible"));
    const fresh = new DOMParser().parseFromString(detail.serverResponse, "text/html").getElementById(part.id);
    if (busy || !fresh || signature(fresh) === last) detail.shouldSwap = false;
    else last = signature(fresh);
    opened = [...part.querySelectorAll("details[id][open]")];
  });
  part.addEventListener("htmx:afterSwap", () => opened.forEach(({ id }) => document.getElementById(id)?.setAttribute("open", "")));
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  if (target.matches(".menu")) target.ariaExpanded = target.ariaExpanded !== "true";
});
document.addEventListener("htmx:configRequest", ({ detail }) => (detail.headers["X-CSRFToken"] = csrfToken));
document.addEventListener("htmx:afterSwap", () => showTimes());
document.querySelectorAll("[data-live]").forEach(keepFresh);
showTimes();
setInterval(showTimes, 30_000);

// The home page counts runs by the reader's days.
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
document.cookie = `playdeck_zone=${timeZone}; path=${root || "/"}; max-age=31536000; samesite=lax`;
