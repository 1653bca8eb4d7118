// The grid of results: a row for each task, a column for each host.

import { h } from "../dom.js";
import { duration } from "../times.js";
import { byName, shortNames } from "./names.js";
import { keepChildren, range } from "./windowing.js";

const ROW = 32;
const NARROW = 30;
const WIDE = 124;
const LETTER = 7.5;
const STRIDE = 5;
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], PageUp: [-10, 0], PageDown: [10, 0], Home: [0, -Infinity], End: [0, Infinity] };

const px = (number) => `${number}px`;

export class Grid {
  #rows = [];
  #hosts = [];
  #sorted = [];
  #labels = { key: null, byHost: null };
  #cursor = null;

  constructor(section, model) {
    this.model = model;
    this.port = section.querySelector(".results");
    this.nothing = section.querySelector(".empty");
    [this.hostBox, this.taskBox, this.only] = section.querySelectorAll(".tools > *");
    this.head = h("div", { role: "row", class: "hosts", "aria-rowindex": 1 });
    this.body = h("div", { role: "rowgroup" });
    this.port.append(this.head, this.body);

    section.addEventListener("input", () => this.draw());
    this.port.addEventListener("scroll", () => this.#drawWindow());
    this.port.addEventListener("keydown", (event) => this.#press(event));
    this.port.addEventListener("click", ({ target }) => open(target.closest("[data-seq]")?.dataset.seq));
    new ResizeObserver(() => section.clientWidth && requestAnimationFrame(() => this.draw())).observe(section);
  }

  showOnlyFailures() {
    this.only.selectedIndex = 1;
  }

  draw() {
    this.#choose();
    const isEmpty = !this.#rows.length || !this.#hosts.length;
    [this.port.hidden, this.nothing.hidden] = [isEmpty, !isEmpty];
    this.nothing.textContent = this.model.tasks.length ? "No result matches." : this.model.hasEnded ? "No task ran." : "No task has started yet. The log shows what is being fetched or installed.";
    if (isEmpty) return;
    const room = this.port.clientWidth;
    const longest = this.#hosts.reduce((most, host) => Math.max(most, host.length), 4);
    const longestTask = this.#rows.reduce((most, { name }) => Math.max(most, name.length), 20);
    const label = Math.round(Math.min(40 + longestTask * 8, 420, room * 0.42));
    const share = Math.floor((room - label) / this.#hosts.length);
    const whole = Math.ceil(16 + longest * LETTER);
    const isWide = share >= Math.max(64, Math.min(WIDE, whole));
    const column = isWide ? Math.min(share, Math.max(220, whole)) : Math.max(NARROW, Math.min(share, 44));
    const head = isWide ? 38 : Math.min(170, 20 + longest * LETTER);
    const letters = Math.floor((isWide ? column - 16 : head - 20) / LETTER);
    const key = `${letters} ${longest} ${this.#sorted.length}`;
    if (key !== this.#labels.key) this.#labels = { key, byHost: letters < longest ? shortNames(this.#sorted, letters) : null };
    this.sizes = { label, column, head };
    this.port.dataset.columns = !isWide ? "narrow" : column >= WIDE ? "wide" : "medium";
    for (const [name, size] of Object.entries(this.sizes)) this.port.style.setProperty(`--${name}`, px(size));
    this.port.style.setProperty("--width", px(Math.max(room, label + column * this.#hosts.length)));
    this.port.ariaRowCount = this.#rows.length + 1;
    this.port.ariaColCount = this.#hosts.length + 1;
    this.body.style.height = px(ROW * this.#rows.length);
    this.#drawWindow();
  }

  #choose() {
    const { hosts, plays } = this.model;
    const [host, task] = [this.hostBox, this.taskBox].map((box) => box.value.trim().toLowerCase());
    const statuses = this.only.value ? this.only.value.split(" ") : null;
    const concerned = new Set();
    const cutShort = statuses && this.model.cutShort;
    const concerns = (row) => {
      const found = [...row.results.values()].filter((result) => statuses.includes(result.status)).map((result) => result.host);
      const stopped = cutShort.filter((each) => each.task === row).flatMap((each) => each.hosts);
      return [...found, ...stopped].map((each) => concerned.add(each)).length;
    };
    this.#rows = plays.flatMap((play) => {
      const tasks = play.tasks.filter((each) => each.name.toLowerCase().includes(task) && (!statuses || concerns(each)));
      return tasks.length && plays.length > 1 ? [play, ...tasks] : tasks;
    });
    if (this.#sorted.length !== hosts.size) this.#sorted = [...hosts].sort(byName);
    this.#hosts = this.#sorted.filter((each) => each.toLowerCase().includes(host) && (!statuses || concerned.has(each)));
  }

  #drawWindow() {
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.port;
    const { label, column, head } = this.sizes;
    const rows = around(scrollTop / ROW, (clientHeight - head) / ROW, this.#rows.length);
    const columns = around(scrollLeft / column, (clientWidth - label) / column, this.#hosts.length);
    // Cells follow one another in their row; placing each by itself would make scrolling slow.
    const skipColumns = (row) => (row.firstElementChild.style.marginRight = px((columns[0] ?? 0) * column));

    const labelOf = (host) => this.#labels.byHost?.get(host) ?? host;
    keepChildren(this.head, ["corner", ...columns.map((x) => `${x} ${this.#hosts[x]} ${labelOf(this.#hosts[x])}`)], (at) => {
      if (at === 0) return h("div", { role: "columnheader", class: "label", "aria-colindex": 1 }, "Task");
      const host = this.#hosts[columns[at - 1]];
      return h("div", { role: "columnheader", title: host, "aria-label": host, "aria-colindex": columns[at - 1] + 2 }, h("span", {}, labelOf(host)));
    });
    skipColumns(this.head);

    const keys = rows.map((y) => `${y} ${this.#rows[y].index ?? this.#rows[y].name}`);
    const row = (y) => h("div", { role: "row", class: this.#rows[y].tasks && "play", "aria-rowindex": y + 2, style: { top: px(y * ROW) } });
    keepChildren(this.body, keys, (at) => row(rows[at])).forEach((element, at) => {
      const [y, task] = [rows[at], this.#rows[rows[at]]];
      const cells = task.tasks ? [] : columns.map((x) => this.#stateOf(task, x));
      keepChildren(element, ["label", ...cells.map(({ x, host, status }) => `${x} ${host} ${status}`)], (index) => {
        if (index) return cell(task, y, cells[index - 1]);
        return h("div", { role: "rowheader", class: "label", title: task.name, "aria-colindex": 1 }, task.isHandler && h("span", { class: "tag" }, "handler"), task.name);
      });
      skipColumns(element);
    });
    this.#drawCursor();
  }

  #stateOf(task, x) {
    const host = this.#hosts[x];
    return { x, host, ...(task.results.get(host) ?? { status: this.model.stateOf(task, host) }) };
  }

  #drawCursor() {
    this.port.querySelector(".cursor")?.classList.remove("cursor");
    const element = this.#cursor && document.getElementById(`cell-${this.#cursor.join("-")}`);
    element?.classList.add("cursor");
    if (element) this.port.setAttribute("aria-activedescendant", element.id);
    else this.port.removeAttribute("aria-activedescendant");
  }

  #press(event) {
    if (event.altKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") open(this.port.querySelector(".cursor")?.dataset.seq);
    else if (event.key in STEPS) this.#move(...(this.#cursor ? STEPS[event.key] : [0, 0]));
    else return;
    event.preventDefault();
  }

  #move(down, right) {
    const within = (value, least, most) => Math.max(least, Math.min(most, value));
    let [y, x] = this.#cursor ?? [0, 0];
    [y, x] = [within(y + down, 0, this.#rows.length - 1), within(x + right, 0, this.#hosts.length - 1)];
    if (this.#rows[y].tasks) y += down < 0 && y > 0 ? -1 : 1;
    this.#cursor = [y, x];
    const { port, sizes: { label, column, head } } = this;
    port.scrollTop = within(port.scrollTop, (y + 1) * ROW + head - port.clientHeight, y * ROW);
    port.scrollLeft = within(port.scrollLeft, (x + 1) * column + label - port.clientWidth, x * column);
    this.#drawWindow();
  }
}

/** The positions to draw. They move in steps, so that most frames of a scroll change nothing. */
function around(first, seen, length) {
  const start = Math.floor(first / STRIDE) * STRIDE;
  return range(start - 1, start + STRIDE + seen + 1, length);
}

function open(seq) {
  if (seq) location.hash = `result-${seq}`;
}

function cell(task, y, { x, host, status, seq, duration: seconds }) {
  const label = `${task.name} on ${host}: ${status ?? "no result"}`;
  const title = seq ? `${label}, ${duration(seconds)}` : label;
  return h("div", { id: `cell-${y}-${x}`, role: "gridcell", "aria-colindex": x + 2, "aria-label": label, title, "data-status": status, "data-seq": seq });
}
