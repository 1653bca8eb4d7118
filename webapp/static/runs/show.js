// A run's page. The address's fragment says what is shown: a view, a line, an event or a result.
// `?q=` after it names a text to go to there.

import { badge } from "../dom.js";
import { follow } from "./feed.js";
import { Grid } from "./grid.js";
import { Groups } from "./groups.js";
import { Log } from "./log.js";
import { Model } from "./model.js";
import { hasEnded, keepPartsFresh } from "./parts.js";
import { ResultPanel } from "./result.js";
import { Timing } from "./timing.js";
import { showUnfinished } from "./unfinished.js";

const STATUSES = ["ok", "changed", "failed", "unreachable", "skipped", "rescued", "ignored", "interrupted", "unknown"];
const root = document.getElementById("run");
const { address, firstView } = root.dataset;
const section = (name) => document.getElementById(`view-${name}`);
const isLive = !hasEnded();
const model = new Model();
const views = {
  grid: section("grid") && new Grid(section("grid"), model),
  log: new Log(section("log"), model, isLive),
  timing: section("timing") && new Timing(section("timing"), model),
  output: section("output") && new Groups(section("output"), model),
};
const refreshParts = keepPartsFresh(address);
const panel = new ResultPanel(document.getElementById("result"), address, () => {
  if (location.hash.startsWith("#result-")) history.replaceState(null, "", `#${view}`);
});

let view = firstView;
/** Gives the index of the line that the address names, once that has arrived. */
let wantedLine = null;
let wantedText = "";
let isDrawDue = false;

function route() {
  const [name, ...query] = location.hash.slice(1).split("?");
  const [, kind, number] = name.match(/^(L|event-|result-)(\d{1,15})$/) ?? [];
  wantedText = new URLSearchParams(query.join("?")).get("q")?.trim() ?? "";
  wantedLine = { L: () => model.lines.indexOfNumber(+number), "event-": () => model.lines.indexOfEvent(+number) }[kind];
  if (name === "log" && wantedText) wantedLine = () => 0;
  if (wantedLine) view = "log";
  else if (name === "failures" && views.grid) {
    view = "grid";
    views.grid.showOnlyFailures();
  }
  else if (section(name)) view = name;
  else if (!name) view = firstView;
  for (const link of root.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${view}` ? "true" : null;
    section(link.hash.slice(1)).hidden = link.hash !== `#${view}`;
  }
  if (kind === "result-") panel.open(number, wantedText);
  else panel.close();
  draw();
}

function draw() {
  const counts = { ...model.counts };
  for (const { status, hosts } of model.cutShort) counts[status] = (counts[status] ?? 0) + hosts.length;
  const counted = STATUSES.filter((status) => counts[status]);
  document.getElementById("counts").replaceChildren(...counted.map((status) => badge(status, `${counts[status].toLocaleString()} ${status}`)));
  views[view]?.draw();
  const line = wantedLine?.();
  if (line >= 0 && model.lines.all.length) {
    const isFound = wantedText && views.log.search(wantedText, line);
    // The text may be in lines that have not arrived yet.
    if (isFound || !wantedText || model.hasEnded) wantedLine = null;
    if (!isFound && !wantedLine) views.log.reveal(line);
  }
  root.dataset.drawn = model.hasEnded ? "all" : model.lastSeq;
}

/** While events pour in, drawing gets a fraction of the time, and reading them the rest. */
function drawSoon() {
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    const [drawnTo, start] = [model.lastSeq, performance.now()];
    draw();
    setTimeout(() => {
      isDrawDue = false;
      if (model.lastSeq > drawnTo) drawSoon();
    }, Math.min(300, 30 + 4 * (performance.now() - start)));
  });
}

const changesTheParts = ({ type, status, async_jobs: hasJobs }) =>
  ["status", "play", "prompt", "step", "end"].includes(type) || hasJobs || ["failed", "unreachable"].includes(status);

// The grid and the log fill the height that the parts above them leave.
const above = new ResizeObserver(() => root.style.setProperty("--above", `${root.offsetTop}px`));
for (const part of document.querySelectorAll("main > *:not(#run)")) above.observe(part);

addEventListener("hashchange", route);
document.addEventListener("submit", ({ target }) => {
  // A redirect keeps the fragment of the address that was posted to.
  if ("keepsView" in target.dataset) target.action = `${target.action.split("#")[0]}#${view}`;
});
route();
follow(address, {
  isLive,
  onEvents(events) {
    for (const event of events) model.add(event);
    if (model.hasEnded) showUnfinished(document.getElementById("run-unfinished"), model);
    if (isLive && events.some(changesTheParts)) refreshParts(model.lastSeq);
    drawSoon();
  },
});
