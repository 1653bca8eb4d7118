// What an ended run left undone: the tasks that it stopped in, and the hosts that it never reached.

import { count, h } from "../dom.js";
import { byName } from "./names.js";

const MOST = { tasks: 3, hosts: 8 };

function listed(hosts) {
  const more = hosts.length - MOST.hosts;
  return hosts.toSorted(byName).slice(0, MOST.hosts).join(", ") + (more > 0 ? ` and ${more.toLocaleString()} more` : "");
}

function aboutTask({ task, status, hosts }) {
  const words = status === "interrupted"
    ? ` was interrupted on ${listed(hosts)}. It may have done part of its work.`
    : ` has no result on ${listed(hosts)}. Whether it ran there is not known.`;
  return h("p", {}, h("strong", {}, task.name), words);
}

export function showUnfinished(place, { cutShort, neverReached }) {
  const more = cutShort.length - MOST.tasks;
  const parts = [
    ...cutShort.slice(0, MOST.tasks).map(aboutTask),
    more > 0 && h("p", {}, `The grid shows ${count(more, "more task")} like these.`),
    neverReached.length > 0 && h("p", {}, `The run never reached ${count(neverReached.length, "host")}: ${listed(neverReached)}.`),
  ].filter(Boolean);
  if (parts.length) place.replaceChildren(h("section", { class: "notice warning failures", "aria-label": "What was left undone" }, parts));
}
