// The panel of switches and sliders.

import { byId, element } from "./dom.js";
import { keyOf } from "./edits.js";

/** A key with more numbers than this, such as a mean for each band, is folded. */
const MOST_UNFOLDED = 8;
/** For keys whose value of 0 says nothing of their scale. */
const USUAL_ENDS = [
  [/angle|shear/, [-45, 45]],
  [/translate|shift/, [-0.5, 0.5]],
  [/^hue$/, [0, 0.5]],
  [/fill/, [0, 255]],
];

/** The next number that is one of the `factors` times a power of ten. */
function roundUp(number, factors) {
  const decade = 10 ** Math.floor(Math.log10(number));
  return decade * [...factors, 10].find((factor) => factor * decade >= number);
}

/** A slider's ends. The schema seldom knows them, so they go by the numbers of its row. */
function endsOf(control, row) {
  if (control.min !== null && control.max !== null && control.max - control.min <= 360) {
    return [control.min, control.max];
  }
  const isAlike = (other) => other === control || other.path.at(-2) === control.path.at(-2);
  const isInList = typeof control.path.at(-1) === "number";
  const values = (isInList ? row.controls.filter(isAlike) : [control]).map((other) => Number(other.value) || 0);
  const largest = Math.max(...values.map(Math.abs));
  const isShare = largest <= 1 && largest > 0.2 && !control.whole && (row.isRange ? values[0] < 1 : largest < 1);
  const reach = isShare ? 1 : roundUp(Math.max(2 * largest, control.whole ? 10 : 0) || 1, [1, 2, 3, 5]);
  const usual = largest === 0 && USUAL_ENDS.find(([key]) => key.test(row.key));
  const [low, high] = usual ? usual[1] : [Math.min(...values) < 0 ? -reach : 0, reach];
  return [Math.max(low, control.min ?? low), Math.min(high, control.max ?? high)];
}

export class Controls {
  #edits;
  #shown = null;
  /** Each puts the present value into one widget. */
  #updates = [];
  #unfolded = new Set();

  constructor(edits) {
    this.#edits = edits;
    edits.addEventListener("change", () => this.#update());
  }

  show(groups) {
    const text = JSON.stringify(groups);
    if (text !== this.#shown) {
      const focused = document.activeElement?.id;
      this.#shown = text;
      this.#updates = [];
      byId("controls").replaceChildren(...groups.map((group) => this.#group(group)));
      byId(focused)?.focus({ preventScroll: true });
    }
    this.#update();
  }

  #update() {
    this.#updates.forEach((update) => update());
  }

  #input(tag, control, attributes, ...children) {
    return element(tag, { id: `${attributes.type ?? tag} ${keyOf(control)}`, ...attributes }, ...children);
  }

  #change(control, row, value) {
    const pairs = [[control, value]];
    if (row.isRange && value !== null) {
      // One end pushes the other along, as a range may not run backwards.
      const [low, high] = row.controls;
      const other = control === low ? high : low;
      const isPassed = control === low ? value > this.#edits.valueOf(high) : value < this.#edits.valueOf(low);
      if (isPassed) {
        pairs.push([other, value]);
      }
    }
    this.#edits.set(...pairs);
  }

  #number(control, row, name) {
    const [min, max] = endsOf(control, row);
    const step = control.whole ? 1 : Number(roundUp((max - min || 1) / 300, [1, 2, 5]).toPrecision(1));
    const slider = this.#input("input", control, { type: "range", min, max, step, "aria-label": name });
    const box = this.#input("input", control, { type: "number", step, "aria-label": name, placeholder: "unset" });
    slider.addEventListener("input", () => this.#change(control, row, slider.valueAsNumber));
    box.addEventListener("change", () => this.#change(control, row, box.value === "" ? null : box.valueAsNumber));
    this.#updates.push(() => {
      const value = this.#edits.valueOf(control);
      // A number that is typed may lie beyond the slider's ends.
      slider.min = Math.min(slider.min, value ?? min);
      slider.max = Math.max(slider.max, value ?? max);
      slider.value = value ?? min;
      box.value = value ?? "";
    });
    return [slider, box];
  }

  #flag(control, name, role) {
    const box = this.#input("input", control, { type: "checkbox", role, "aria-label": name });
    box.addEventListener("change", () => this.#edits.set([control, box.checked]));
    this.#updates.push(() => (box.checked = this.#edits.valueOf(control)));
    return box;
  }

  #word(control, name) {
    const options = control.choices?.map((choice) => element("option", {}, choice));
    const input = options
      ? this.#input("select", control, { "aria-label": name }, ...options)
      : this.#input("input", control, { type: "text", "aria-label": name });
    input.addEventListener("change", () => this.#edits.set([control, input.value]));
    this.#updates.push(() => (input.value = this.#edits.valueOf(control)));
    return input;
  }

  #widgets(control, row, name) {
    switch (control.kind) {
      case "number":
        return this.#number(control, row, name);
      case "flag":
        return [this.#flag(control, name)];
      case "fixed":
        return [element("code", {}, control.value)];
      default:
        return [this.#word(control, name)];
    }
  }

  #line(control, row, owner) {
    const name = [owner, row.key, control.label].join(" ").trim();
    const key = control === row.controls[0] ? row.key : "";
    const label = element("span", { class: "key", title: row.help }, key, element("small", {}, control.label));
    const undo = element("button", { type: "button", class: "undo", "aria-label": `Reset ${name}` }, "↺");
    undo.title = `Back to the file's ${control.value ?? "default"}`;
    undo.addEventListener("click", () => this.#edits.set([control, null]));
    const line = element("div", { class: "line" }, label, ...this.#widgets(control, row, name), undo);
    this.#updates.push(() => line.classList.toggle("changed", this.#edits.has(control)));
    return line;
  }

  #fold(rows, owner) {
    const key = keyOf(rows[0].controls[0]);
    const lines = rows.flatMap((row) => row.controls.map((control) => this.#line(control, row, owner)));
    const summary = element("summary", {}, rows.map((row) => row.key).join(", "));
    const fold = element("details", { open: this.#unfolded.has(key) }, summary, ...lines);
    fold.addEventListener("toggle", () => (fold.open ? this.#unfolded.add(key) : this.#unfolded.delete(key)));
    this.#updates.push(() => fold.classList.toggle("changed", fold.querySelector(".line.changed") !== null));
    return fold;
  }

  #group(group) {
    const owner = group.id ?? group.title;
    const heading = element("label", { title: group.help }, element("h2", {}, group.title));
    const section = element("section", {}, heading);
    if (group.id) {
      heading.append(element("span", { class: "faint" }, String(group.id)));
    }
    if (group.switch?.kind === "flag") {
      heading.prepend(this.#flag(group.switch, String(owner), "switch"));
      this.#updates.push(() => {
        section.classList.toggle("off", !this.#edits.valueOf(group.switch));
        heading.classList.toggle("changed", this.#edits.has(group.switch));
      });
    } else if (group.switch?.value) {
      heading.append(element("code", {}, `if ${group.switch.value}`));
    }
    const hasNumber = (control) => typeof control.value === "number";
    const isFolded = (row) => {
      const isAllThereIs = row.key === "p" && group.groups.length === 0 && group.rows.every((one) => one.isMinor);
      return (row.isMinor && !isAllThereIs) || row.controls.filter(hasNumber).length > MOST_UNFOLDED;
    };
    for (const row of group.rows.filter((row) => !isFolded(row))) {
      section.append(...row.controls.map((control) => this.#line(control, row, owner)));
    }
    const folded = group.rows.filter(isFolded).sort((a, b) => a.isMinor - b.isMinor);
    if (folded.length > 0) {
      section.append(this.#fold(folded, owner));
    }
    section.append(...group.groups.map((inner) => this.#group(inner)));
    return section;
  }
}
