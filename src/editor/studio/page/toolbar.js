// What is shown: the view, the sample, the epoch. The URL's fragment keeps it through a reload.

import { byId } from "./dom.js";

const KEPT = ["layout", "index", "epoch", "count", "bands", "zoom"];
const MOST_PIXELS = 1024;

const form = byId("toolbar");
const fields = form.elements;
let neighbours = [0, 0];
let samples = 1;

/** `null` while a field holds nonsense. */
export function currentView() {
  if (!form.checkValidity()) {
    return null;
  }
  const bands = fields.bands.value.trim();
  return {
    layout: fields.layout.value,
    index: fields.index.valueAsNumber,
    epoch: fields.epoch.valueAsNumber,
    count: fields.count.valueAsNumber,
    side: Math.min(MOST_PIXELS, Math.round(fields.zoom.valueAsNumber * Math.max(1, window.devicePixelRatio))),
    bands: bands && !byId("bands").hidden ? bands.split(",").map(Number) : null,
    zoom: fields.zoom.valueAsNumber,
    inputs: fields.inputs.checked,
  };
}

export function go(values) {
  for (const [name, value] of Object.entries(values)) {
    fields[name].value = value;
  }
  form.dispatchEvent(new Event("input"));
}

export function showPlace(answer) {
  ({ neighbours, samples } = answer);
  byId("total").textContent = `of ${samples.toLocaleString("en")}`;
}

export function offerBands(channels) {
  byId("bands").hidden = channels === 1 || channels === 3;
}

const moves = {
  previous: () => go({ index: neighbours[0] }),
  next: () => go({ index: neighbours[1] }),
  random: () => go({ index: Math.floor(Math.random() * samples) }),
};

export const SHORTCUTS = new Map([
  ["1", () => go({ layout: "samples" })],
  ["2", () => go({ layout: "epochs" })],
  ["3", () => go({ layout: "steps" })],
  ["p", moves.previous],
  ["n", moves.next],
  ["r", moves.random],
  ["e", () => go({ epoch: Number(fields.epoch.value) + 1 })],
  ["E", () => go({ epoch: Math.max(0, Number(fields.epoch.value) - 1) })],
]);

function keepInUrl() {
  const kept = new URLSearchParams(KEPT.map((name) => [name, fields[name].value]));
  history.replaceState(null, "", `#${kept}`);
}

export function startToolbar(onChange) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    fields.count.disabled = fields.layout.value === "steps";
    onChange();
    keepInUrl();
  });
  for (const [id, move] of Object.entries(moves)) {
    byId(id).addEventListener("click", move);
  }
  const kept = [...new URLSearchParams(location.hash.slice(1))].filter(([name]) => KEPT.includes(name));
  go(Object.fromEntries(kept));
}
