// Which tasks and hosts took the time.

import { h } from "../dom.js";
import { duration } from "../times.js";

const AT_FIRST = 15;

export class Timing {
  #expanded = new Set();
  #drawn;

  constructor(section, model) {
    Object.assign(this, { section, model });
  }

  draw() {
    const state = `${this.model.lastSeq} ${this.#expanded.size}`;
    if (state === this.#drawn) return;
    this.#drawn = state;
    const [tasks, hosts] = [[], new Map()];
    for (const task of this.model.tasks) {
      let slowest;
      for (const result of task.results.values()) {
        if (!slowest || result.duration > slowest.duration) slowest = result;
        if (!hosts.has(result.host)) hosts.set(result.host, { name: result.host, seconds: 0 });
        const host = hosts.get(result.host);
        host.seconds += result.duration;
        if (!host.slowest || result.duration > host.slowest.duration) Object.assign(host, { slowest: result, note: task.name });
      }
      if (slowest) tasks.push({ name: task.name, seconds: task.seconds, slowest, note: slowest.host });
    }
    if (!tasks.length) return this.section.replaceChildren(h("p", { class: "empty muted" }, "No task has finished."));
    this.section.replaceChildren(this.#ranking("Tasks", "slowest on", tasks), this.#ranking("Hosts", "longest in", [...hosts.values()]));
  }

  #ranking(title, lead, entries) {
    entries.sort((a, b) => b.seconds - a.seconds);
    const shown = this.#expanded.has(title) ? entries : entries.slice(0, AT_FIRST);
    const expand = () => {
      this.#expanded.add(title);
      this.draw();
    };
    return h("div", { class: "card" },
      h("h2", {}, title),
      h("ol", { class: "ranking", "aria-label": `${title}, slowest first` }, shown.map(({ name, seconds, slowest, note }) => h("li", {},
        h("span", {}, name, " ", h("small", { class: "muted" }, `${lead} `, h("a", { href: `#result-${slowest.seq}` }, note))),
        h("span", { class: "number" }, duration(seconds)),
        h("span", { class: "bar", style: { width: `${(100 * seconds) / (entries[0].seconds || 1)}%` } })))),
      shown.length < entries.length && h("button", { type: "button", class: "quiet small", onclick: expand }, `Show all ${entries.length}`));
  }
}
