// The pictures. Cards and canvases stay from one answer to the next, so nothing flickers or moves.

import { byId, element, resize, terms } from "./dom.js";

// As in style.css.
const PADDING = 12;
const CARD_GAP = 14;
const FIGURE_GAP = 4;
const INPUT_SHARE = 0.6;

/** For each canvas, which frame, shot and panel it shows. */
export const panelOf = new WeakMap();
const pictureOf = new WeakMap();

function makeFigure() {
  const canvas = element("canvas", { tabindex: 0, role: "img" });
  return element("figure", {}, element("div", { class: "tile" }, canvas), element("figcaption"));
}

function makeCard() {
  const heading = element("button", { type: "button", class: "heading" });
  const figures = element("div", { class: "figures" });
  const lists = ["notes", "draws"].map((name) => element("dl", { class: name }));
  return element("article", {}, heading, figures, element("p", { class: "problem" }), ...lists);
}

function panels(shot, frame, number, isInput) {
  return shot.pictures.map((picture, panel) => ({ picture, isInput, address: { frame, shot: number, panel } }));
}

function paint(figure, { picture, isInput, address }) {
  const canvas = figure.querySelector("canvas");
  panelOf.set(canvas, address);
  // The inputs stay as they are while a slider moves.
  if (pictureOf.get(canvas) === picture) {
    return;
  }
  pictureOf.set(canvas, picture);
  const { width, height } = picture.bitmap;
  figure.className = isInput ? "input" : "output";
  figure.lastElementChild.textContent = figure.lastElementChild.title = picture.caption;
  canvas.width = width;
  canvas.height = height;
  canvas.className = width >= height ? "wide" : "tall";
  canvas.ariaLabel = `${isInput ? "input " : ""}${picture.caption}`;
  canvas.getContext("2d").drawImage(picture.bitmap, 0, 0);
}

/** The draws that a step adds to those before it. One that has none was skipped for this sample. */
function ownDraws(shot, earlier) {
  // Each view has all its steps in a row, so the new ones lie between the old.
  const old = (earlier?.draws ?? []).map(([step]) => step);
  const draws = shot.draws.filter(([step]) => {
    const place = old.indexOf(step);
    if (place >= 0) {
      old.splice(place, 1);
    }
    return place < 0;
  });
  if (draws.length === 0 && !shot.problem) {
    return [["not applied this time", ""]];
  }
  const label = (step) => (step.startsWith(shot.title) ? (step.match(/view [\d.]+$/)?.[0] ?? "") : step);
  return draws.map(([step, values]) => [label(step), values.replace(/^\{(.*)\}$/, "$1")]);
}

/** What each card shows. */
function cardsOf(answer, inputs, view) {
  const inputPanels = (number) => (view.inputs ? panels(inputs[number], answer.inputFrame, number, true) : []);
  // A sample that has no name goes by its number.
  const nameOf = (shot) => (shot.name === String(shot.index) ? "" : shot.name);
  const cards = answer.shots.map((shot, number) => {
    const card = { shot, heading: [shot.title, ""], panels: panels(shot, answer.frame, number, false), draws: [] };
    if (view.layout === "samples") {
      card.heading = [String(shot.index), nameOf(shot)];
      card.panels.unshift(...inputPanels(number));
    } else if (view.layout === "steps") {
      card.draws = ownDraws(shot, answer.shots[number - 1]);
    }
    return card;
  });
  if (view.layout !== "samples" && view.inputs) {
    const [shot] = inputs;
    cards.unshift({ shot, heading: [shot.title, nameOf(shot)], panels: inputPanels(0), draws: [] });
  }
  return cards;
}

function fill(card, { shot, heading, panels, draws }) {
  const [button, figures, problem, notes, drawn] = card.children;
  card.dataset.index = shot.index;
  card.dataset.epoch = shot.epoch;
  button.title = `${heading.join(" ")}\nPress to see it step by step`;
  button.replaceChildren(element("b", {}, heading[0]), element("span", {}, heading[1]));
  resize(figures, panels.length, makeFigure).forEach((figure, place) => paint(figure, panels[place]));
  problem.textContent = shot.problem ?? "";
  notes.replaceChildren(...terms(shot.notes));
  notes.title = shot.notes.map((note) => note.join(": ")).join("\n");
  drawn.replaceChildren(...terms(draws));
}

/** Scales the pictures from `zoom` a little, so that a whole number of cards fills the width. */
function fitTiles(zoom = Number(byId("gallery").dataset.zoom)) {
  const gallery = byId("gallery");
  const card = gallery.dataset.layout === "steps" ? null : gallery.lastElementChild;
  const count = (kind) => card?.querySelectorAll(`figure.${kind}`).length ?? 0;
  const tiles = count("output") + INPUT_SHARE * count("input") || 1;
  const gaps = CARD_GAP + FIGURE_GAP * Math.max(0, count("output") + count("input") - 1);
  const room = gallery.clientWidth - 2 * PADDING + CARD_GAP - 1;
  const cards = room / (tiles * zoom + gaps);
  // A card that is wider than the gallery wraps, and is fitted by its pictures.
  const [columns, share, spare] = cards < 0.75 ? [room / zoom, 1, CARD_GAP] : [cards, tiles, gaps];
  const side = (room / Math.max(1, Math.ceil(columns - 0.25)) - spare) / share;
  gallery.dataset.zoom = zoom;
  gallery.style.setProperty("--side", `${Math.floor(side)}px`);
}

new ResizeObserver(() => fitTiles()).observe(byId("gallery"));

/** Tiles are square, unless all pictures are equally wide. So no picture's shape moves another. */
function commonAspect(shots) {
  const aspects = new Set(shots.flatMap((shot) => shot.pictures.map(({ bitmap }) => bitmap.height / bitmap.width)));
  return aspects.size === 1 ? Math.min(1, ...aspects) : 1;
}

/** `inputs` are the shots of the answer's frame of inputs. */
export function showPictures(answer, inputs, view) {
  const cards = cardsOf(answer, inputs, view);
  byId("gallery").dataset.layout = view.layout;
  resize(byId("gallery"), cards.length, makeCard).forEach((card, place) => fill(card, cards[place]));
  byId("gallery").style.setProperty("--aspect", view.layout === "steps" ? 1 : commonAspect(answer.shots));
  fitTiles(view.zoom);
}

/** `choose` gets the index and the epoch of a card whose heading is pressed. */
export function onChoice(choose) {
  byId("gallery").addEventListener("click", ({ target }) => {
    const card = target.closest(".heading")?.parentElement;
    if (card) {
      choose(card.dataset.index, card.dataset.epoch);
    }
  });
}
