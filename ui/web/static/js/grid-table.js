// A grid's table, with the keys of a spreadsheet. Only the rows in view, and the one with the focus, are in the page.

import { STATUSES } from "./grid-rows.js";

const ROW_PIXELS = 48;
const SPARE_ROWS = 4;
const WIDTHS = { yes_no: 140, date: 140, number: 140, money: 164, choice: 172, text: 240 };
const MARKS = {
  unsure: ["unsupported", "Unsure"],
  failed: ["alert", "Failed"],
  not_found: ["none", "Nothing found"],
  corrected: ["edit", "Corrected"],
  reviewed: ["supported", "Reviewed"],
  stale: ["again", "Stale: the document has changed"],
};
const CELL_MARKS = Object.keys(MARKS).filter((name) => name !== "stale");

/** A place is {row, column}, by their ids. Row null is the header, and column null the document's name. */
export function mountTable(table, { onPress, onMove }) {
  const [head, body] = table.querySelectorAll(".matrix-head [role=row], .matrix-body");
  const part = (name) => table.parentElement.querySelector(`template[data-part=${name}]`).content.firstElementChild.cloneNode(true);
  const drawn = new Map(); // a row's id to its element
  let grid = { columns: [], rows: new Map() };
  let order = [];
  let active = null; // the one element that Tab reaches
  let layout = null;
  let height = 0; // of the view
  let at = { row: null, column: null };

  const columnIds = () => [null, ...grid.columns.map(({ id }) => id)];
  const indexes = ({ row, column }) => [order.indexOf(row), columnIds().indexOf(column)];
  const elementAt = (place) => (place.row ? drawn.get(place.row) : head)?.children[columnIds().indexOf(place.column)];
  const placeOf = (cell) => ({ row: cell.parentElement.row?.id ?? null, column: columnIds()[cell.ariaColIndex - 1] });

  function mark(symbol, label) {
    const sign = part("mark");
    sign.querySelector("use").setAttribute("href", `#icon-${symbol}`);
    sign.title = sign.ariaLabel = label;
    return sign;
  }

  function drawHead({ sort, values }) {
    const columns = [{ id: null, name: "Document" }, ...grid.columns];
    while (head.children.length < columns.length) head.append(part("header"));
    for (const [index, { id, name, question, type }] of columns.entries()) {
      const cell = head.children[index];
      const sorted = sort?.column === id;
      Object.assign(cell, { ariaColIndex: index + 1, title: question ?? "", ariaSort: sorted ? (sort.down ? "descending" : "ascending") : null });
      cell.firstElementChild.textContent = name;
      cell.dataset.type = type ?? "";
      cell.lastElementChild.replaceChildren(...(values.has(id) ? [mark("filter", "Filtered")] : []), ...(sorted ? [mark("send", "Sorted")] : []));
    }
  }

  /** It touches only what differs, since the browser's work on styles is most of a redraw. */
  function drawCell(element, text, className, marks) {
    const [words, signs] = element.children;
    if (element.className !== className) element.className = className;
    if (words.textContent !== text) words.textContent = text;
    if (element.marks !== marks.join()) signs.replaceChildren(...marks.map((name) => mark(...MARKS[name])));
    element.marks = marks.join();
  }

  function drawRow(element, row) {
    element.row = row;
    element.toggleAttribute("data-stale", row.stale);
    const [name, ...cells] = element.children;
    drawCell(name, (name.title = row.name), "", row.stale ? ["stale"] : []);
    for (const [index, cell] of row.cells.entries()) {
      const statuses = CELL_MARKS.filter((status) => STATUSES[status](cell));
      const looks = [...statuses, cell.state === "pending" && "pending", typeof cell.key?.[0] === "string" && "words"];
      const marks = statuses.filter((status) => status !== "not_found"); // its text says so
      drawCell(cells[index], cell.text, looks.filter(Boolean).join(" "), marks);
      cells[index].ariaLabel = cell.state === "pending" ? "Not filled yet" : null;
    }
  }

  function newRow() {
    const element = part("row");
    const blank = element.lastElementChild;
    for (const [index, { type }] of grid.columns.entries()) {
      const cell = element.appendChild(blank.cloneNode(true));
      cell.ariaColIndex = index + 2;
      cell.dataset.type = type;
    }
    blank.remove();
    return element;
  }

  function drawRows() {
    const first = Math.max(0, Math.floor(table.scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const last = first + Math.ceil(height / ROW_PIXELS) + 2 * SPARE_ROWS;
    const wanted = new Map([...order.entries()].filter(([index, id]) => (index >= first && index < last) || id === at.row).map(([index, id]) => [id, index]));
    // Rows that leave the view serve those that enter it. The one with the focus must not become another.
    const leaving = [...drawn].filter(([id]) => !wanted.has(id) && drawn.delete(id)).map(([, element]) => element);
    const free = leaving.filter((element) => !element.contains(document.activeElement)).reverse();
    const reused = new Set(free);
    for (const id of wanted.keys()) if (!drawn.has(id)) drawn.set(id, free.pop() ?? newRow());
    const kept = new Set(drawn.values());
    for (const element of leaving) if (!kept.has(element)) element.remove();
    let next = body.firstElementChild;
    for (const [id, index] of wanted) {
      const element = drawn.get(id);
      if (element.row !== grid.rows.get(id)) drawRow(element, grid.rows.get(id));
      if (element.ariaRowIndex !== String(index + 2)) {
        element.ariaRowIndex = index + 2;
        element.style.top = `${index * ROW_PIXELS}px`;
      }
      // A move costs a row its styles and its focus, so those that stay in view are left where they are.
      while (reused.has(next) && !reused.has(element)) next = next.nextElementSibling;
      if (element === next || element.contains(document.activeElement)) next = element.nextElementSibling;
      else body.insertBefore(element, next);
    }
    const current = elementAt(at);
    if (current === active) return;
    active?.setAttribute("tabindex", -1);
    active?.parentElement?.classList.remove("current");
    current.tabIndex = 0;
    current.parentElement.classList.add("current");
    active = current;
  }

  /** `ids` are the rows on show. The place stays on its cell, or next to where that was. */
  function show(shown, ids, filters) {
    const hadFocus = table.contains(document.activeElement);
    const [[row, column], before] = [indexes(at), at];
    [grid, order] = [shown, ids];
    if (at.row && !order.includes(at.row)) at = { ...at, row: order[Math.min(row, order.length - 1)] ?? null };
    if (!columnIds().includes(at.column)) at = { ...at, column: columnIds()[Math.min(column, grid.columns.length)] };
    const wanted = grid.columns.map(({ id, type }) => id + type).join();
    if (wanted !== layout) {
      layout = wanted;
      const widths = grid.columns.map(({ type }) => WIDTHS[type]);
      table.style.setProperty("--columns", widths.map((width) => `${width}px`).join(" "));
      table.style.setProperty("--least", `${widths.reduce((sum, width) => sum + width, 0)}px`);
      for (const box of [head, body]) box.replaceChildren();
      drawn.clear();
    }
    Object.assign(table, { ariaRowCount: order.length + 1, ariaColCount: grid.columns.length + 1 });
    body.style.height = `${order.length * ROW_PIXELS}px`;
    drawHead(filters);
    drawRows();
    if (hadFocus && !table.contains(document.activeElement)) elementAt(at).focus({ preventScroll: true });
    if (at !== before) onMove(at, { unasked: true });
  }

  function reveal() {
    const [box, frame, corner] = [elementAt(at), table, head.firstElementChild].map((each) => each.getBoundingClientRect());
    const shift = (before, after) => (before < 0 ? before : Math.min(before, Math.max(after, 0)));
    const across = at.column ? shift(box.left - corner.right, box.right - frame.left - table.clientWidth) : -table.scrollLeft;
    table.scrollBy(across, at.row ? shift(box.top - corner.bottom, box.bottom - frame.top - table.clientHeight) : 0);
  }

  function moveTo(place, { focus = true } = {}) {
    const moved = place.row !== at.row || place.column !== at.column;
    at = place;
    drawRows();
    if (focus) elementAt(at).focus({ preventScroll: true });
    reveal();
    if (moved) onMove(at, {});
  }

  table.addEventListener("scroll", drawRows, { passive: true });
  new ResizeObserver(() => {
    height = table.clientHeight;
    if (layout !== null) drawRows();
  }).observe(table);
  table.addEventListener("click", ({ target }) => {
    const cell = target.closest("[aria-colindex]");
    if (!cell) return;
    moveTo(placeOf(cell));
    onPress(at, cell);
  });
  table.addEventListener("keydown", (event) => {
    const [row, column] = indexes(at);
    const far = event.ctrlKey || event.metaKey;
    const [step, page] = [far ? Infinity : 1, Math.max(1, Math.floor(table.clientHeight / ROW_PIXELS) - 2)];
    const up = (by) => (by > 1 && row > 0 ? Math.max(0, row - by) : row - 1); // a leap stops short of the header
    const to = {
      ArrowUp: [up(step), column],
      ArrowDown: [row + step, column],
      ArrowLeft: [row, column - step],
      ArrowRight: [row, column + step],
      PageUp: [up(page), column],
      PageDown: [row + page, column],
      Home: [far ? 0 : row, 0],
      End: [far ? Infinity : row, Infinity],
    }[event.key];
    if (event.altKey || !(to || event.key === "Enter")) return;
    event.preventDefault();
    if (!to) return onPress(at, elementAt(at));
    moveTo({ row: order[Math.min(to[0], order.length - 1)] ?? null, column: columnIds()[Math.max(0, Math.min(to[1], grid.columns.length))] });
  });

  /** The first cell after the place, in reading order and round again, that passes `test`. */
  function find(test, backwards) {
    const [width, [row, column]] = [grid.columns.length, indexes(at)];
    const total = order.length * width;
    const start = row < 0 ? (backwards ? 0 : -1) : row * width + (backwards ? Math.max(column - 1, 0) : column - 1);
    for (let by = 1; by <= total; by++) {
      const index = (start + (backwards ? -by : by) + total) % total;
      const [id, across] = [order[Math.floor(index / width)], index % width];
      if (test(grid.rows.get(id).cells[across])) return { row: id, column: grid.columns[across].id };
    }
  }

  function clear() {
    [at, order, layout] = [{ row: null, column: null }, [], null];
    show({ columns: [], rows: new Map() }, [], { values: new Map() });
  }

  return { show, moveTo, find, reveal, clear, place: () => at, element: () => elementAt(at) };
}
