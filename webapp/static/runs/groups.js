// An ad-hoc run's output, with the hosts that said the same put together.

import { badge, count, h } from "../dom.js";
import { keepChildren } from "./windowing.js";

const AT_FIRST = { groups: 20, hosts: 24 };
const DIFF_KINDS = { "+": "added", "-": "removed", "@": "place", "\\": "place" };

function output(text) {
  const start = text?.search(/^--- before.*\n\+\+\+ after/m) ?? -1;
  if (start < 0) return h("pre", { tabindex: 0 }, text || h("span", { class: "muted" }, "No output"));
  const kind = (line) => (/^(--- before|\+\+\+ after)/.test(line) ? "place" : DIFF_KINDS[line[0]]);
  return h("pre", { class: "diff", tabindex: 0 }, text.slice(0, start), text.slice(start).split("\n").map((line) => h("span", { class: kind(line) }, `${line}\n`)));
}

export class Groups {
  #expanded = new Set();

  constructor(section, model) {
    Object.assign(this, { section, model });
  }

  draw() {
    const tasks = this.model.tasks.filter((task) => task.results.size);
    if (!tasks.length) {
      const atEnd = this.model.tasks.length ? "The run ended before any host answered." : "No task ran.";
      const text = this.model.hasEnded ? atEnd : "No host has answered yet.";
      return void keepChildren(this.section, [text], () => h("p", { class: "empty muted" }, text));
    }
    keepChildren(this.section, tasks, () => h("div")).forEach((element, at) => {
      const state = `${tasks[at].results.size} ${this.#expanded.size}`;
      if (element.state !== state) this.#drawTask(Object.assign(element, { state }), tasks[at]);
    });
  }

  #drawTask(element, task) {
    const byOutput = Map.groupBy(task.results.values(), ({ status, digest }) => `${status} ${digest}`);
    // The smallest group goes first, since the odd one out is what a reader looks for.
    const groups = [...byOutput].sort(([, a], [, b]) => a.length - b.length);
    const hasMajority = groups.at(-1)[1].length > task.results.size / 2;
    const shown = this.#expanded.has(task.index) ? groups : groups.slice(0, AT_FIRST.groups);
    const summary = `${count(task.results.size, "host")}, ${groups.length > 1 ? `${groups.length} different outputs` : "one output"}`;
    const parts = [[summary, () => h("h2", {}, task.name, " ", h("small", { class: "muted" }, summary))]];
    for (const [key, results] of shown) {
      const [id, isOdd] = [`${task.index} ${key}`, hasMajority && results !== groups.at(-1)[1]];
      parts.push([`${id} ${results.length} ${isOdd} ${this.#expanded.has(id)}`, () => this.#group(id, results, isOdd)]);
    }
    if (shown.length < groups.length) parts.push([groups.length, () => this.#more(task.index, groups.length - shown.length)]);
    keepChildren(element, parts.map(([key]) => key), (at) => parts[at][1]());
  }

  #group(id, results, isOdd) {
    const [{ status, digest }] = results;
    const shown = this.#expanded.has(id) ? results : results.slice(0, AT_FIRST.hosts);
    return h("div", { class: isOdd ? "card group odd" : "card group" },
      h("div", { class: "actions" },
        badge(status),
        results.length > 1 && h("strong", {}, count(results.length, "host")),
        shown.map(({ seq, host }) => h("a", { href: `#result-${seq}` }, host)),
        shown.length < results.length && this.#more(id, results.length - shown.length),
        isOdd && h("span", { class: "tag" }, "differs from most")),
      output(this.model.excerpts.get(digest)));
  }

  #more(id, number) {
    const expand = () => {
      this.#expanded.add(id);
      this.draw();
    };
    return h("button", { type: "button", class: "quiet small", onclick: expand }, `Show ${number} more`);
  }
}
