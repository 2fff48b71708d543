// The values under the pointer. On a picture that has the focus, the arrow keys move a pointer of their own.

import { call, coalesced } from "./calls.js";
import { byId, terms } from "./dom.js";
import { panelOf } from "./gallery.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const GAP = 14;

const box = byId("values");
/** A canvas, and `at`: `[x, y]` on it in 0..1. */
let pointer = null;

function place({ canvas, at }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const x = left + at[0] * width;
  const y = top + at[1] * height;
  const beside = (point, size, room) => (point + GAP + size < room ? point + GAP : Math.max(0, point - GAP - size));
  box.style.left = `${beside(x, box.offsetWidth, window.innerWidth)}px`;
  box.style.top = `${beside(y, box.offsetHeight, window.innerHeight)}px`;
}

export const refreshValues = coalesced(async () => {
  const asked = pointer?.canvas.isConnected && { ...panelOf.get(pointer.canvas), at: pointer.at };
  // Pictures that are no longer kept have no values, and new ones are on their way.
  const readings = asked ? await call("values", asked).catch(() => []) : [];
  box.hidden = pointer === null || readings.length === 0;
  if (!box.hidden) {
    box.replaceChildren(...terms(readings));
    place(pointer);
  }
});

function pointAt(canvas, at) {
  pointer = canvas instanceof HTMLCanvasElement ? { canvas, at } : null;
  refreshValues();
}

function followMouse({ target, offsetX, offsetY }) {
  pointAt(target, [offsetX / target.clientWidth, offsetY / target.clientHeight]);
}

function followKey(event) {
  const canvas = event.target;
  const direction = ARROWS[event.key];
  if (!direction || !(canvas instanceof HTMLCanvasElement)) {
    return;
  }
  event.preventDefault();
  const from = pointer?.canvas === canvas ? pointer.at : [0.5, 0.5];
  const pixels = event.shiftKey ? 1 : 10;
  const sides = [canvas.width, canvas.height];
  const at = from.map((share, axis) => Math.min(1, Math.max(0, share + (direction[axis] * pixels) / sides[axis])));
  canvas.parentElement.style.setProperty("--x", `${canvas.offsetLeft + at[0] * canvas.clientWidth}px`);
  canvas.parentElement.style.setProperty("--y", `${canvas.offsetTop + at[1] * canvas.clientHeight}px`);
  pointAt(canvas, at);
}

const gallery = byId("gallery");
gallery.addEventListener("pointermove", followMouse);
gallery.addEventListener("keydown", followKey);
for (const event of ["pointerleave", "focusout", "scroll"]) {
  gallery.addEventListener(event, () => pointAt(null));
}
