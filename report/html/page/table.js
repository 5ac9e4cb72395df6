// A sortable table that can be walked with the arrow keys.

import { count, make, percent } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value what it sorts by
 * @property {(row: Row) => string} [text] what it shows, if that is not the value
 * @property {(row: Row) => number} [share] from 0 to 1, for a bar behind the text
 * @property {(row: Row) => string} [tone] a class for the cell
 * @property {string} [className]
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} [sort] a column's title; after "-" to reverse its usual order
 * @property {(sort: string) => void} [onSort]
 * @property {(row: Row) => void} [onChoose]
 * @property {(row: Row) => boolean} [isChosen]
 * @property {number} [most] rows to show
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {number} whole
 * @returns {Column<Row>}
 */
export function shareColumn(title, value, whole) {
  const text = (/** @type {Row} */ row) => percent(value(row), whole);
  return { title, value, text, share: (row) => value(row) / whole, className: "number" };
}

/**
 * Numbers usually fall, and names rise.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {boolean} reversed
 */
function sortRows(rows, { value }, reversed) {
  const falls = (typeof value(rows[0]) === "number") !== reversed;
  rows.sort((a, b) => (falls ? -1 : 1) * (value(a) < value(b) ? -1 : +(value(a) > value(b))));
  return falls ? "descending" : "ascending";
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function cellOf({ value, text, share, tone, className = "" }, row) {
  const shown = text ? text(row) : String(value(row));
  const classes = `${className} ${share ? "share" : ""} ${tone?.(row) ?? ""}`;
  const cell = make("td", { className: classes, title: shown }, shown);
  if (share) cell.style.setProperty("--share", `${100 * share(row)}%`);
  return cell;
}

/** @param {KeyboardEvent} event */
function walkRows(event) {
  const line = /** @type {HTMLElement} */ (event.target);
  const next = event.key === "ArrowDown" ? line.nextElementSibling : line.previousElementSibling;
  if (event.key === "Enter") line.click();
  else if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  else if (next instanceof HTMLElement) next.focus();
  event.preventDefault();
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {TableOptions<Row>} options
 */
export function table(columns, rows, { sort = "", onSort, onChoose, isChosen, most = 500 }) {
  const sorted = columns.find(({ title }) => title === sort.replace(/^-/, "")) ?? columns[0];
  const reversed = sort === `-${sorted.title}`;
  const order = rows.length && onSort ? sortRows(rows, sorted, reversed) : null;

  const titles = columns.map((column) => {
    const { title, className = "" } = column;
    const onclick = () => onSort?.(column === sorted && !reversed ? `-${title}` : title);
    const label = onSort
      ? make("button", { type: "button", id: `sort-${title}`, onclick }, title)
      : title;
    return make(
      "th",
      { className: className.replace("code", ""), ariaSort: column === sorted ? order : null },
      label,
    );
  });
  const lines = rows.slice(0, most).map((row, index) => {
    const line = make("tr", {}, ...columns.map((column) => cellOf(column, row)));
    if (!onChoose) return line;
    const ariaSelected = String(isChosen?.(row) ?? false);
    return Object.assign(line, {
      tabIndex: index ? -1 : 0,
      ariaSelected,
      onclick: () => onChoose(row),
    });
  });
  const head = make("thead", {}, make("tr", {}, ...titles));
  const rest = rows.length - lines.length;
  return [
    make("table", {}, head, make("tbody", { onkeydown: walkRows }, ...lines)),
    make("p", {}, rest ? `${count(rest)} more rows are not shown.` : rows.length ? "" : "None."),
  ];
}
