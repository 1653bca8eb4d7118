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
  current = null;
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
    else if (event.type === "recap") this.current = null;
    else if (event.type === "end") [this.hasEnded, this.current] = [true, null];
  }

  /** Whether this host is working on this task, or waiting for its turn at it. */
  isPending(task, host) {
    return task === this.current && !task.isHandler && this.#batch.has(host) && !task.results.has(host);
  }

  #startPlay({ play, hosts }) {
    [this.#play, this.#playName, this.current] = [null, play, null];
    this.#batch = new Set(hosts.filter((host) => !this.#stopped.has(host)));
    for (const host of hosts) this.hosts.add(host);
  }

  #startTask(event) {
    // With `serial`, a task starts again for each batch, and keeps its one row.
    this.current = this.#byId.get(event.task_id)?.at(-1) ?? this.#newTask(event);
    this.current.reached = Date.parse(event.time);
  }

  #newTask({ task: name, task_id: id, handler, time }) {
    if (!this.#play) this.plays.push((this.#play = { name: this.#playName, tasks: [] }));
    const start = Date.parse(time);
    const task = { index: this.tasks.length, name, isHandler: handler, results: new Map(), start, reached: start, seconds: 0 };
    this.tasks.push(task);
    this.#play.tasks.push(task);
    this.#byId.set(id, [...(this.#byId.get(id) ?? []), task]);
    return task;
  }

  #addResult(event) {
    const { seq, host, status, duration, digest } = event;
    // A handler can run twice on one host, and then needs a second row.
    const task = this.#byId.get(event.task_id)?.find((each) => !each.results.has(host)) ?? this.#newTask(event);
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
