// Times in the reader's zone and language.

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const full = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });
const relative = new Intl.RelativeTimeFormat("en");
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];
const WEEK = 7 * 86400;

function fromNow(moment) {
  const seconds = (moment - Date.now()) / 1000;
  if (Math.abs(seconds) > WEEK) return exact.format(moment);
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (unit) return relative.format(Math.trunc(seconds / size), unit);
  return seconds > 5 ? "within a minute" : "just now";
}

export function showTimes(within = document) {
  for (const time of within.querySelectorAll("time[datetime]")) {
    const moment = new Date(time.dateTime);
    time.textContent = "relative" in time.dataset ? fromNow(moment) : exact.format(moment);
    time.title = full.format(moment);
  }
}

export function duration(seconds) {
  if (seconds < 10) return `${Math.max(0, seconds).toFixed(1)} s`;
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  if (minutes < 60) return minutes ? `${minutes} min ${whole % 60} s` : `${whole} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
