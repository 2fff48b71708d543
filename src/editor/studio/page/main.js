// Joins the parts: follows the file, asks for pictures, and saves.

import { call, callForPictures, coalesced } from "./calls.js";
import { showHistograms, showNoPasses, showPasses } from "./charts.js";
import { Controls } from "./controls.js";
import { byId, element } from "./dom.js";
import { Edits } from "./edits.js";
import { onChoice, showPictures } from "./gallery.js";
import { refreshValues } from "./pointer.js";
import { SHORTCUTS, currentView, go, offerBands, showPlace, startToolbar } from "./toolbar.js";

/** Passes are timed once the controls have been still for so many milliseconds. */
const STILLNESS = 500;
const RETRY = 1500;
const NOT_SAVED = "Nothing was saved, because of this mistake.";

const edits = new Edits();
const controls = new Controls(edits);
/** The first that is set is shown. */
const problems = { connection: null, file: null, pictures: null };
/** Of the file, as the studio last told it. */
let state = null;
let inputs = { frame: null, shots: [] };
let isComparing = false;
let timer;

/** A quoted line of the config must not wrap, or the marks below it would point elsewhere. */
function lines(text) {
  return text.split("\n").map((line) => element("span", { class: /^ +\d* \|/.test(line) && "quoted" }, `${line}\n`));
}

function setProblem(kind, text) {
  problems[kind] = text;
  const shown = Object.values(problems).find(Boolean);
  byId("problem").hidden = !shown;
  byId("problem").replaceChildren(...lines(shown ?? ""));
}

/** Replaces the notices of one kind. */
function setNotices(kind, texts) {
  const old = [...byId("notices").getElementsByClassName(kind)];
  old.forEach((notice) => notice.remove());
  addNotices(kind, texts);
}

function addNotices(kind, texts) {
  for (const text of texts) {
    const close = element("button", { type: "button", "aria-label": "Dismiss" }, "×");
    const notice = element("div", { class: kind }, element("pre", {}, ...lines(text)), close);
    close.addEventListener("click", () => notice.remove());
    byId("notices").append(notice);
  }
}

const shownEdits = () => (isComparing ? [] : edits.list());

const refreshPasses = coalesced(async () => {
  if (byId("measures").open) {
    await call("passes", { edits: shownEdits() }).then(showPasses, (error) => showNoPasses(error.message));
  }
});

function show(answer, view) {
  const isSameSpot = inputs.view === JSON.stringify(view);
  if (answer.inputs) {
    inputs.shots.forEach((shot) => shot.pictures.forEach((picture) => picture.bitmap.close()));
    inputs = { ...inputs, frame: answer.inputFrame, shots: answer.inputs };
  }
  showPlace(answer);
  addNotices("data", answer.warnings);
  // Where every sample fails, the config is at fault, and the last good pictures say more than none.
  const failure = answer.shots.every((shot) => shot.problem) ? answer.shots[0].problem : null;
  setProblem("pictures", failure);
  if (failure && isSameSpot) {
    return;
  }
  inputs.view = JSON.stringify(view);
  setNotices("sample", answer.notice ? [answer.notice] : []);
  showPictures(answer, inputs.shots, view);
  showHistograms(answer.histograms);
  answer.shots.forEach((shot) => shot.pictures.forEach((picture) => picture.bitmap.close()));
  refreshValues();
}

const fetchPictures = coalesced(async (isOutdated) => {
  const view = currentView();
  if (view && state?.groups) {
    try {
      show(await callForPictures({ edits: shownEdits(), view, inputs: inputs.frame }), view);
    } catch (error) {
      setProblem("pictures", error.message);
    }
  }
  if (!isOutdated()) {
    byId("gallery").ariaBusy = String(state === null);
    timer = state?.groups && !problems.pictures ? setTimeout(refreshPasses, STILLNESS) : undefined;
  }
});

function refresh() {
  clearTimeout(timer);
  byId("gallery").ariaBusy = "true";
  byId("save").disabled = byId("reset").disabled = edits.size === 0;
  byId("unsaved").textContent = isComparing ? "as in the file" : edits.size > 0 ? `${edits.size} unsaved` : "";
  document.title = `${edits.size > 0 ? "• " : ""}${byId("file").textContent} – augspec`;
  fetchPictures();
}

function adopt(next) {
  if (state !== null && next.revision <= state.revision) {
    return;
  }
  state = next;
  byId("file").textContent = state.file.split(/[\\/]/).at(-1);
  byId("file").title = state.file;
  setProblem("file", state.problem);
  setNotices("config", state.warnings);
  setNotices("refusal", []);
  if (state.groups) {
    const lost = edits.moveTo(state.groups).map(({ path, value }) => `\n  ${path.join(".")}: ${value}`);
    if (lost.length > 0) {
      setNotices("lost", [`The file changed where you had unsaved changes, which are dropped:${lost.join("")}`]);
    }
    controls.show(state.groups);
    offerBands(state.channels);
  }
  refresh();
}

async function followFile() {
  for (;;) {
    try {
      // After a break, an answer is wanted at once, and not at the next change.
      const wasCut = problems.connection !== null;
      adopt(await call("state", { revision: wasCut ? null : state?.revision }));
      if (wasCut) {
        setProblem("connection", null);
        refresh();
      }
    } catch (error) {
      setProblem("connection", error.message);
      await new Promise((resolve) => setTimeout(resolve, RETRY));
    }
  }
}

const save = coalesced(async () => {
  if (edits.size > 0) {
    const refuse = ({ message }) => setNotices("refusal", [message === problems.pictures ? NOT_SAVED : message]);
    await call("save", { revision: state.revision, edits: edits.list() }).then(adopt, refuse);
  }
});

function compare(isHeld) {
  if (isHeld !== isComparing) {
    isComparing = isHeld;
    refresh();
  }
}

function press(event) {
  const isCommand = event.ctrlKey || event.metaKey;
  if (isCommand && event.key === "s") {
    event.preventDefault();
    // A number that is being typed counts too.
    event.target.dispatchEvent(new Event("change"));
    save();
  } else if (isCommand || event.altKey || event.target.matches("select, [type=text], [type=number]")) {
    return;
  } else if (event.key === "c") {
    compare(true);
  } else {
    SHORTCUTS.get(event.key)?.();
  }
}

edits.addEventListener("change", refresh);
byId("save").addEventListener("click", save);
byId("reset").addEventListener("click", () => edits.clear());
byId("measures").open = !window.matchMedia("(width < 760px), (height < 600px)").matches;
byId("measures").addEventListener("toggle", () => inputs.frame !== null && refreshPasses());
onChoice((index, epoch) => go({ layout: "steps", index, epoch }));
window.addEventListener("keydown", press);
window.addEventListener("keyup", (event) => event.key === "c" && compare(false));
window.addEventListener("blur", () => compare(false));
window.addEventListener("beforeunload", (event) => edits.size > 0 && event.preventDefault());
startToolbar(refresh);
followFile();
