// The values that were changed here and are not in the file. It sends `change` whenever they change.

export const keyOf = (control) => JSON.stringify(control.path);

function controlsOf(groups) {
  return groups.flatMap((group) => [
    ...(group.switch ? [group.switch] : []),
    ...group.rows.flatMap((row) => row.controls),
    ...controlsOf(group.groups),
  ]);
}

export class Edits extends EventTarget {
  #byKey = new Map();

  get size() {
    return this.#byKey.size;
  }

  list() {
    return [...this.#byKey.values()].map(({ control, value }) => ({ path: control.path, value }));
  }

  has(control) {
    return this.#byKey.has(keyOf(control));
  }

  valueOf(control) {
    return this.has(control) ? this.#byKey.get(keyOf(control)).value : control.value;
  }

  /** Takes pairs of a control and its value. `null` is the file's value. */
  set(...pairs) {
    for (const [control, value] of pairs) {
      if (value === null || value === control.value) {
        this.#byKey.delete(keyOf(control));
      } else {
        this.#byKey.set(keyOf(control), { control, value });
      }
    }
    this.dispatchEvent(new Event("change"));
  }

  clear() {
    this.#byKey.clear();
    this.set();
  }

  /** For a file that has changed, which wins wherever both did. Returns the edits that are lost. */
  moveTo(groups) {
    const controls = new Map(controlsOf(groups).map((control) => [keyOf(control), control]));
    const lost = [];
    for (const [key, { control, value }] of this.#byKey) {
      const now = controls.get(key);
      if (now?.value === control.value && now.kind === control.kind) {
        continue;
      }
      this.#byKey.delete(key);
      if (now?.value !== value) {
        lost.push({ path: control.path, value });
      }
    }
    return lost;
  }
}
