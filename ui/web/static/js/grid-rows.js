// What a cell's marks are, and which of a grid's rows are on show, in which order.

const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

export const needsLook = (cell) => Boolean(cell.unsure && !cell.reviewed && cell.state !== "failed");
export const hasResult = (cell) => !["pending", "failed"].includes(cell.state);

/** As the status filter names them. */
export const STATUSES = {
  unsure: needsLook,
  failed: (cell) => cell.state === "failed",
  not_found: (cell) => cell.state === "not_found",
  corrected: (cell) => cell.corrected,
  reviewed: (cell) => cell.reviewed,
  unreviewed: (cell) => hasResult(cell) && !cell.reviewed,
  stale: (cell, row) => row.stale,
};

/** `values` maps a column's id to the texts that may stand in it. `sort` is {column, down}; column null is the document. */
export const noFilters = () => ({ text: "", status: "", values: new Map(), sort: null });

export function arranged({ rows, columns }, { text, status, values, sort }) {
  const place = (id) => columns.findIndex((column) => column.id === id);
  const words = folded(text).split(/\s+/).filter(Boolean);
  const allowed = [...values].map(([id, texts]) => [place(id), texts]);
  const kept = [...rows.values()].filter((row) => {
    if (status && !row.cells.some((cell) => STATUSES[status](cell, row))) return false;
    if (!allowed.every(([at, texts]) => texts.has(row.cells[at].text))) return false;
    if (!words.length) return true;
    const held = folded([row.name, ...row.cells.map((cell) => cell.text)].join("\n"));
    return words.every((word) => held.includes(word));
  });
  if (sort) {
    const at = place(sort.column);
    const keyOf = (row) => (sort.column ? row.cells[at].key : [row.name]);
    kept.sort((a, b) => compareKeys(keyOf(a), keyOf(b), sort.down));
  }
  return kept.map(({ id }) => id);
}

/** The currencies, units and periods of these cells' numbers. Only numbers of one kind are compared. */
export const kindsOf = (cells) => new Set(cells.filter(({ key }) => typeof key?.[0] === "number").map(({ key }) => key[1]));

/** A key is a list of numbers and texts. Numbers come before texts, and no key comes last, in both directions. */
export function compareKeys(a, b, down = false) {
  if (!a || !b) return Boolean(b) - Boolean(a);
  for (const [at, mine] of a.entries()) {
    if (typeof mine !== typeof b[at]) return typeof mine === "number" ? -1 : 1;
    const order = typeof mine === "number" ? mine - b[at] : collator.compare(mine, b[at]);
    if (order) return down ? -order : order;
  }
  return 0;
}
