// Following a run's events to its end, through restarts of the server, with no gap or repeat.
//
// A browser allows six connections to a server, so only the tab that was last in use holds one
// open. The others ask now and then.

import { showError, showOffline } from "../dom.js";

const SILENCE_MS = 30_000;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function* linesOf(body, onData) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = [];
  for (let part; !(part = await reader.read()).done; ) {
    onData();
    const [first, ...rest] = part.value.split("\n");
    unfinished.push(first);
    for (const piece of rest) {
      yield unfinished.join("");
      unfinished = [piece];
    }
  }
}

export async function follow(address, { isLive, onEvents }) {
  const tabs = new BroadcastChannel("playdeck-feed");
  let [after, hasEnded, holds, failures] = [0, false, false, 0];
  let connection;

  function claim() {
    if (hasEnded || !isLive || document.hidden) return;
    holds = true;
    tabs.postMessage("mine");
  }
  function release() {
    if (holds) connection?.abort("released");
    holds = false;
  }
  tabs.onmessage = release;
  addEventListener("pagehide", release);
  addEventListener("focus", claim);
  claim();

  /** Returns false if asking again cannot help. */
  async function read() {
    const mine = (connection = new AbortController());
    let watchdog;
    const keepWaiting = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => mine.abort(), SILENCE_MS);
    };
    keepWaiting();
    try {
      // After a failure, a plain request also gets past a server with no room for more streams.
      const query = `after=${after}&live=${holds && !failures}`;
      const response = await fetch(`${address}/feed?${query}`, { signal: mine.signal, redirect: "manual" });
      if (response.type === "opaqueredirect") location.reload(); // Signed out.
      else if (response.status === 404) showError("This run has been deleted.");
      if (response.status === 0 || response.status === 404) return false;
      if (!response.ok) throw new Error(response.statusText);
      failures = 0;
      showOffline(false);
      for await (const line of linesOf(response.body, keepWaiting)) {
        const events = JSON.parse(line);
        if (!events.length) continue;
        after = events.at(-1).seq;
        hasEnded = events.at(-1).type === "end";
        queueMicrotask(() => onEvents(events)); // So that a fault in it is not taken for a lost server.
      }
    } catch {
      if (mine.signal.reason !== "released") showOffline(++failures > 0);
    } finally {
      clearTimeout(watchdog);
    }
    return !hasEnded;
  }

  while (await read()) await pause(document.hidden ? 4000 : Math.min(4000, 700 + 300 * failures));
  tabs.close();
  hasEnded = true;
}
