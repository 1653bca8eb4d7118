// Keeping the parts of the run's page that the server renders in step with the run.

import { signature } from "../dom.js";
import { duration, showTimes } from "../times.js";
import { focusPrompt } from "./prompt.js";

const state = () => document.querySelector("[data-run-status]").dataset;

export const hasEnded = () => !["queued", "running", "waiting"].includes(state().runStatus);

function showElapsed() {
  for (const place of document.querySelectorAll("[data-since]")) {
    place.textContent = duration((Date.now() - Date.parse(place.dataset.since)) / 1000).replace(/\.\d/, "");
  }
}

/** To what has taken the place of the element that had it, or else to the start of its part. */
function giveFocusBack(part, { id, selectionStart, selectionEnd }) {
  const heir = document.getElementById(id) ?? part.querySelector("a");
  heir?.focus({ preventScroll: true });
  if (heir?.matches("textarea")) heir.setSelectionRange(selectionStart, selectionEnd);
}

/** Returns a function to call with the number of an event that may have changed these parts. */
export function keepPartsFresh(address) {
  const rendered = new Map();
  let [seen, isStale, isReading] = [0, false, false];

  async function read() {
    const response = await fetch(`${address}?seen=${seen}`, { redirect: "error" });
    if (response.status === 404) return;
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    document.title = page.title;
    for (const fresh of page.querySelectorAll("[data-part]")) {
      const part = document.getElementById(fresh.id);
      if (!part) return location.reload(); // The reader may see more steps by now.
      const [before, after] = [rendered.get(fresh.id), signature(fresh)];
      rendered.set(fresh.id, after);
      if (before === after) continue;
      const wasOpen = part.querySelector("details")?.open;
      const comment = part.querySelector("textarea")?.value;
      const focused = part.contains(document.activeElement) && document.activeElement;
      part.replaceChildren(...fresh.childNodes);
      if (comment && part.querySelector("textarea")) part.querySelector("textarea").value = comment;
      if (wasOpen) part.querySelector("details")?.setAttribute("open", "");
      htmx.process(part);
      showTimes(part);
      if (part.id === "run-prompt") focusPrompt();
      else if (focused) giveFocusBack(part, focused);
    }
    showElapsed();
  }

  async function refresh() {
    isStale = true;
    if (isReading) return;
    isReading = true;
    while (isStale) {
      isStale = false;
      await read().catch(() => (isStale = true));
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
    isReading = false;
  }

  for (const part of document.querySelectorAll("[data-part]")) rendered.set(part.id, signature(part));
  // A place in the queue, an approval and an async job change with no event.
  setInterval(() => "unsettled" in state() && !document.hidden && refresh(), 3000);
  setInterval(showElapsed, 1000);
  showElapsed();
  return (seq) => {
    seen = seq;
    refresh();
  };
}
