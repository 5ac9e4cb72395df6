// A sortable table that can be walked with the arrow keys.

import { count, inTwoParts, make, percent, walkByArrows } from "./dom.js";

const PAGE = 500;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value what it sorts by
 * @property {(row: Row) => string} [text] what it shows, if that is not the value
 * @property {(row: Row) => number} [share] from 0 to 1, for a bar behind the text
 * @property {(row: Row) => string} [tone] a class for the cell
 * @property {(text: string) => string[]} [split] into what gives way if there is no room, and the rest
 * @property {string} [className]
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} [sort] a column's title; after "-" to reverse its usual order
 * @property {(sort: string) => void} [onSort]
 * @property {(row: Row) => void} [onChoose]
 * @property {(row: Row) => boolean} [isChosen]
 * @property {number} [most] rows to show at first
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
  return { title, value, text, share: (row) => Math.abs(value(row)) / whole, className: "number" };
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
function cellOf({ value, text, share, tone, split, className = "" }, row) {
  const shown = text ? text(row) : String(value(row));
  const classes = `${className} ${share ? "share" : ""} ${tone?.(row) ?? ""}`;
  const content = split ? inTwoParts(split(shown)) : shown;
  const cell = make("td", { className: classes, title: shown }, content);
  if (share) cell.style.setProperty("--share", `${100 * share(row)}%`);
  return cell;
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {TableOptions<Row>} options
 */
export function table(columns, rows, { sort = "", onSort, onChoose, isChosen, most = PAGE }) {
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
  const lineOf = (/** @type {Row} */ row, /** @type {number} */ index) => {
    const line = make("tr", {}, ...columns.map((column) => cellOf(column, row)));
    if (!onChoose) return line;
    const ariaCurrent = String(isChosen?.(row) ?? false);
    return Object.assign(line, {
      tabIndex: index ? -1 : 0,
      ariaCurrent,
      onclick: () => onChoose(row),
      onkeydown: (/** @type {KeyboardEvent} */ { key }) => void (key === "Enter" && onChoose(row)),
    });
  };
  const head = make("thead", {}, make("tr", {}, ...titles));
  const body = make("tbody");
  walkByArrows(body, "tr[tabindex]");
  const more = make("button", { type: "button", className: "more" });
  const show = (/** @type {number} */ amount) => {
    const first = body.rows.length;
    body.append(...rows.slice(first, first + amount).map((row, i) => lineOf(row, first + i)));
    more.hidden = body.rows.length === rows.length;
    more.textContent = `Show more of the ${count(rows.length - body.rows.length)} others`;
    if (first) body.rows[first].focus();
  };
  more.onclick = () => show(PAGE);
  show(most);
  return [make("table", {}, head, body), more, make("p", {}, rows.length ? "" : "None.")];
}
