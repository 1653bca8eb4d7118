"""How soon a large run shows in Chromium, and how it scrolls: `python -m benchmarks.pages`."""

import os
import tempfile
from pathlib import Path
from statistics import median

from tests.support.browser import Visit, chromium
from tests.support.server import Server
from tests.support.wide_run import store_wide_run

_ROUNDS = 3

# Notes, in milliseconds since the navigation began, the frames that first show each stage.
_WATCH = """
window.stages = {};
(function look() {
  const all = document.getElementById("run")?.dataset.drawn === "all";
  const cells = document.querySelectorAll("[role=gridcell]");
  const lines = document.querySelectorAll(".line").length;
  const isFull = lines >= 25 || (cells.length > 400 && [...cells].every((c) => c.dataset.seq));
  const first = lines || document.querySelector("[data-seq]");
  const reached = { first, full: isFull || all, all };
  for (const [name, is] of Object.entries(reached)) {
    if (is) setTimeout(() => (stages[name] ??= performance.now()));
  }
  if (!all) requestAnimationFrame(look);
})();
"""

# Scrolls 60 pixels a frame, about what a fast wheel does, and gives the frames' lengths.
_SCROLL = """async (port) => {
  const lengths = [];
  let last = await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < 120; frame++) {
    if (port.matches(".log")) port.scrollBy(0, 60);
    else port.scrollBy(...(frame % 8 ? [60, 0] : [0, 60]));
    const now = await new Promise(requestAnimationFrame);
    lengths.push(now - last);
    last = now;
  }
  return lengths.sort((a, b) => a - b);
}"""


def measure(page, run_id, view):
    rounds = []
    for _ in range(_ROUNDS):
        page.goto("about:blank")
        page.goto(f"runs/{run_id}#{view}")
        page.wait_for_function("() => stages.all", polling=200)
        rounds.append(page.evaluate("stages"))
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    before = _busy_seconds(devtools)
    frames = page.locator(".log" if view == "log" else ".results").evaluate(_SCROLL)
    work = 1000 * (_busy_seconds(devtools) - before) / len(frames)
    devtools.detach()
    stages = [median(each[name] for each in rounds) for name in ("first", "full", "all")]
    return [*stages, median(frames), work]


def _busy_seconds(devtools):
    metrics = devtools.send("Performance.getMetrics")["metrics"]
    return next(each["value"] for each in metrics if each["name"] == "TaskDuration")


def main():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        try:
            server.up()
            small = server.run(module="ping", hosts="localhost")["id"]
            long = server.run(module="command", args="seq 100000", hosts="localhost")["id"]
            wide = store_wide_run(server, hosts=500, tasks=50)
            cases = {
                "a ping (the baseline), log": (small, "log"),
                "100,000 lines, log": (long, "log"),
                "500 hosts by 50 tasks, grid": (wide, "grid"),
                "500 hosts by 50 tasks, log": (wide, "log"),
            }
            with chromium() as browser:
                page = Visit(browser, server.url).sign_in(server).page
                page.add_init_script(_WATCH)
                figures = {name: measure(page, *case) for name, case in cases.items()}
        finally:
            server.destroy()
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.\n")
    baseline = next(iter(figures.values()))[1]
    print(
        "| run and view | first output | full screen | to baseline | all of it | frame, its CPU |"
    )
    print("|---|---|---|---|---|---|")
    for name, (first, full, whole, frame, work) in figures.items():
        print(
            f"| {name} | {first:.0f} ms | {full:.0f} ms | {full / baseline:.1f}x "
            f"| {whole:.0f} ms | {frame:.0f} ms, {work:.0f} ms |"
        )


if __name__ == "__main__":
    main()
