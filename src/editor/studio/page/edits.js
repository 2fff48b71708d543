// The values that were changed here and are not in the file. It sends `change` whenever they change.

export const keyOf = (control) => JSON.stringify(control.path);

/** A group's own controls, each under a name that does not depend on where the group stands. */
function ownControls(group) {
  const named = group.rows.flatMap((row) => row.controls.map((one, place) => [`${row.key} ${one.label} ${place}`, one]));
  return new Map([["switch", group.switch], ...named].filter(([, control]) => control));
}

function kindOf(group) {
  return JSON.stringify([group.title, group.id]);
}

function contentOf(group) {
  const values = [...ownControls(group)].map(([name, control]) => [name, control.value]);
  return JSON.stringify([kindOf(group), values, group.groups.map(contentOf)]);
}

/** Pairs of a group and what it has become. Where that is in doubt, as when one of two twins is gone, it has none. */
function pairsOf(before, after) {
  const pairs = new Map();
  // First those that are unchanged, then those that only their operator and id tell.
  for (const describe of [contentOf, kindOf]) {
    const taken = new Set(pairs.values());
    const earlier = Map.groupBy(before.filter((group) => !pairs.has(group)), describe);
    const later = Map.groupBy(after.filter((group) => !taken.has(group)), describe);
    for (const [description, groups] of earlier) {
      if (later.get(description)?.length === groups.length) {
        groups.forEach((group, place) => pairs.set(group, later.get(description)[place]));
      }
    }
  }
  return [...pairs].flatMap(([old, now]) => [[old, now], ...pairsOf(old.groups, now.groups)]);
}

/** What each control has become, by its key. */
function successors(before, after) {
  const pairs = pairsOf(before, after).flatMap(([old, now]) => {
    const controls = ownControls(now);
    return [...ownControls(old)].map(([name, control]) => [keyOf(control), controls.get(name)]);
  });
  return new Map(pairs);
}

export class Edits extends EventTarget {
  #byKey = new Map();
  #groups = [];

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

  /** For a file that has changed. An edit follows its step, and the file wins where both changed. Returns the lost. */
  moveTo(groups) {
    const controls = successors(this.#groups, groups);
    const edits = [...this.#byKey];
    const lost = [];
    this.#groups = groups;
    this.#byKey.clear();
    for (const [key, { control, value }] of edits) {
      const now = controls.get(key);
      if (now?.value === control.value && now.kind === control.kind) {
        this.#byKey.set(keyOf(now), { control: now, value });
      } else if (now?.value !== value) {
        lost.push({ path: control.path, value });
      }
    }
    return lost;
  }
}
