// What is known of a run so far, built from its events.

import { Lines } from "./lines.js";

export class Model {
  lines = new Lines();
  hosts = new Set();
  /** Each has a name, and its tasks in order. */
  plays = [];
  tasks = [];
  counts = {};
  excerpts = new Map();
  hasEnded = false;
  lastSeq = 0;
  /** The task that all hosts are at, unless the play lets each go its own way. */
  #current = null;
  /** The hosts that it is for, if not the whole batch. */
  #due = null;
  /** The task that each host is known to have begun, and has not finished. */
  #underWay = new Map();
  #isSureOfEnd = false;
  #unfinished = new Set();
  /** The hosts that have begun any task. */
  #reached = new Set();
  #byId = new Map();
  #batch = new Set();
  #stopped = new Set();
  #play = null;
  #playName = "";

  add(event) {
    this.lastSeq = event.seq;
    this.lines.add(event);
    if (event.type === "play") this.#startPlay(event);
    else if (event.type === "task") this.#startTask(event);
    else if (event.type === "result") this.#addResult(event);
    else if (event.finished_hosts) this.#endPlay(event);
    else if (event.type === "end") this.#end(event);
  }

  /** What a task with no result is on a host: "running", "interrupted", "unknown" or null. */
  stateOf(task, host) {
    if (task.results.has(host)) return null;
    if (this.#underWay.get(host) === task) return this.hasEnded ? "interrupted" : "running";
    if (this.#isSureOfEnd || task !== this.#current || !(this.#due ?? this.#batch).has(host)) return null;
    // A handler runs only on the hosts that notified it. A lost worker cannot say who had begun.
    return this.hasEnded ? "unknown" : task.isHandler && !this.#due ? null : "running";
  }

  /** Of an ended run: the hosts that it stopped on, as { task, status, hosts }. */
  get cutShort() {
    if (!this.hasEnded) return [];
    return [...new Set([...this.#underWay.values(), this.#current])].filter(Boolean).flatMap((task) => {
      const byState = Map.groupBy([...this.hosts], (host) => this.stateOf(task, host));
      return [...byState].filter(([status]) => status).map(([status, hosts]) => ({ task, status, hosts }));
    });
  }

  /** Of an ended run: the hosts that it was meant for, and on which it began nothing. */
  get neverReached() {
    if (!this.hasEnded) return [];
    return [...this.#unfinished].filter((host) => !this.#reached.has(host) && !(this.#current && this.stateOf(this.#current, host)));
  }

  #end({ status, interrupted }) {
    this.hasEnded = true;
    if (status === "successful") this.#unfinished.clear();
    if (!interrupted) return;
    this.#isSureOfEnd = true;
    this.#underWay.clear();
    for (const { host, task_id: id } of interrupted) {
      const rows = this.#byId.get(id);
      if (rows) this.#begin(host, this.#rowFor(id, host) ?? this.#newTask(rows[0].event));
    }
  }

  #endPlay({ targeted_hosts: targeted = [], finished_hosts: finished = [] }) {
    this.#current = null;
    this.#underWay.clear();
    for (const host of targeted) {
      this.hosts.add(host);
      this.#unfinished.add(host);
    }
    for (const host of finished) this.#unfinished.delete(host);
  }

  #begin(host, task) {
    this.#underWay.set(host, task);
    this.#reached.add(host);
    this.hosts.add(host);
  }

  /** A handler can run twice on one host, and then needs a second row. */
  #rowFor(id, host) {
    return this.#byId.get(id)?.find((each) => !each.results.has(host));
  }

  #startPlay(event) {
    const { play, hosts } = event;
    this.#endPlay(event);
    [this.#play, this.#playName] = [null, play];
    this.#batch = new Set(hosts.filter((host) => !this.#stopped.has(host)));
    for (const host of hosts) this.hosts.add(host);
  }

  #startTask(event) {
    // With `serial`, a task starts again for each batch, and keeps its one row.
    const { task_id: id, host } = event;
    const task = (host ? this.#rowFor(id, host) : this.#byId.get(id)?.at(-1)) ?? this.#newTask(event);
    task.reached = Date.parse(event.time);
    this.#current = host || event.action?.split(".").at(-1) === "meta" ? null : task;
    this.#due = event.hosts ? new Set(event.hosts) : null;
    if (host) this.#begin(host, task);
  }

  #newTask(event) {
    const { task: name, task_id: id, handler, time } = event;
    if (!this.#play) this.plays.push((this.#play = { name: this.#playName, tasks: [] }));
    const start = Date.parse(time);
    const task = { index: this.tasks.length, event, name, isHandler: handler, results: new Map(), start, reached: start, seconds: 0 };
    this.tasks.push(task);
    this.#play.tasks.push(task);
    this.#byId.set(id, [...(this.#byId.get(id) ?? []), task]);
    return task;
  }

  #addResult(event) {
    const { seq, host, status, duration, digest } = event;
    const task = this.#rowFor(event.task_id, host) ?? this.#newTask(event);
    if (this.#underWay.get(host) === task) this.#underWay.delete(host);
    this.#reached.add(host);
    const time = Date.parse(event.time);
    task.results.set(host, { seq, host, status, duration, digest });
    task.seconds = Math.max(task.seconds + (time - task.reached) / 1000, duration);
    task.reached = time;
    this.hosts.add(host);
    this.counts[status] = (this.counts[status] ?? 0) + 1;
    if (event.excerpt != null) this.excerpts.set(digest, event.excerpt);
    if (status === "failed" || status === "unreachable") {
      this.#batch.delete(host);
      this.#stopped.add(host);
    }
  }
}
