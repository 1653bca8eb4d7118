// The lines between a pipeline's steps.

const graph = document.getElementById("graph");
const sheet = graph.firstElementChild;
const steps = [...sheet.querySelectorAll("[data-needs]")];
const PORT = 22; // How far below a step's top its lines meet it.
const LANES = 4;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function line(from, to, when) {
  const [x1, y1, x2, y2] = [from.offsetLeft + from.offsetWidth, from.offsetTop + PORT, to.offsetLeft - 1, to.offsetTop + PORT];
  const isNext = from.parentElement.nextElementSibling === to.parentElement;
  // Behind the columns in between, a line would seem to join their steps. So it goes above them.
  const lane = steps.indexOf(from) % LANES;
  const path = isNext
    ? `C${x1 + 20} ${y1} ${x2 - 26} ${y2} ${x2 - 6} ${y2}`
    : `h${6 + 2 * lane} V${4 + 6 * lane} H${x2 - 10 - 2 * lane} V${y2}`;
  return shape("g", { class: `${when} ${isNext ? "" : "around"}` },
    shape("path", { d: `M${x1} ${y1} ${path} H${x2}` }),
    shape("path", { d: `M${x2 - 5} ${y2 - 4} l5 4 l-5 4` }));
}

function draw() {
  const needed = (step) => step.dataset.needs.split(" ").filter(Boolean).map((each) => each.split(":"));
  sheet.querySelector("svg").replaceChildren(...steps.flatMap((step) => needed(step).map(([id, when]) => line(document.getElementById(id), step, when))));
}

draw(); // The first lines may make room for themselves, which moves the steps.
const sizes = new ResizeObserver(draw);
for (const step of steps) sizes.observe(step);

const telling = ["waiting", "failed", "error", "timeout", "running", "canceled"].map((status) => sheet.querySelector(`.step[data-status=${status}]`));
const first = telling.find(Boolean)?.parentElement;
if (first && first.offsetLeft + first.offsetWidth > graph.clientWidth) graph.scrollLeft = first.offsetLeft - graph.clientWidth / 2;
