// Search, sorting and paging for a table. Text only ever enters the page as text nodes.

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const count = (number) => number.toLocaleString("en");
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const collator = new Intl.Collator("en", { numeric: true });
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

// A number for a figure, a date or a period, and else the text. What is unknown has no key, and sorts last.
function sortKey(text) {
  if (text === "" || text === "unknown") return null;
  if (/^[-+]?[\d,]+(\.\d+)?%?( \+ unknown)?$/.test(text)) return parseFloat(text.replaceAll(",", ""));
  const [, day = 1, month, year, time = "00:00"] =
    text.match(/^(?:\d+ to )?(?:(\d+) )?([A-Z][a-z]{2})[a-z]* (\d{4})(?: (\d\d:\d\d))?/) ?? [];
  if (MONTHS.includes(month)) return Date.UTC(year, MONTHS.indexOf(month), day, ...time.split(":"));
  return text.replace(/^(Q\d) (\d{4})/, "$2 $1");
}

function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
}

// Each row has `cells()`, its texts, and `element()`. Only the rows in view are ever built.
class Listing {
  static SHORT = 8;
  static STEP = 1000;

  constructor(box, rows, limit) {
    Object.assign(this, { rows, limit, table: box.querySelector("table"), words: [] });
    this.status = element("p", { className: "shown", role: "status" });
    box.append(this.status);
    if (rows.length > Listing.SHORT) {
      const search = element("input", { type: "search", placeholder: `Search ${count(rows.length)} rows` });
      search.ariaLabel = search.placeholder;
      search.oninput = () => this.search(search.value);
      box.prepend(search);
    }
    if (rows.length > 2) {
      for (const heading of this.table.tHead.rows[0].cells) {
        const onclick = () => this.sort(heading);
        heading.replaceChildren(element("button", { type: "button", onclick }, heading.textContent));
      }
    }
    this.draw();
  }

  static ofTable(box) {
    box.querySelector(".rest")?.remove();
    const rows = [...box.querySelector("tbody").rows].map((row) => ({
      cells: () => [...row.cells].map((cell) => cell.firstChild?.textContent.trim() ?? ""),
      element: () => row,
    }));
    return new Listing(box, rows, Listing.SHORT);
  }

  search(text) {
    this.words = folded(text).split(/\s+/).filter(Boolean);
    this.draw();
  }

  sort(heading) {
    const first = heading.classList.contains("n") ? "descending" : "ascending";
    const order = heading.ariaSort === first ? (first === "ascending" ? "descending" : "ascending") : first;
    for (const other of heading.parentNode.cells) other.ariaSort = other === heading ? order : null;
    for (const row of this.rows) row.key = sortKey(row.cells()[heading.cellIndex]);
    this.rows.sort((a, b) => compare(a.key, b.key, order === "ascending" ? 1 : -1));
    this.draw();
  }

  // Rows whose name has the words come before those that have them elsewhere.
  matches() {
    if (!this.words.length) return this.rows;
    const has = (text) => this.words.every((word) => text.includes(word));
    const found = this.rows.filter((row) => has((row.text ??= folded(row.cells().join(" ")))));
    const rank = (row) => (row.text.startsWith(`${this.words.join(" ")} `) ? 0 : has(folded(row.cells()[0])) ? 1 : 2);
    return [0, 1, 2].flatMap((wanted) => found.filter((row) => rank(row) === wanted));
  }

  show(limit) {
    this.limit = limit;
    this.draw();
  }

  draw() {
    const rows = this.matches();
    const rest = rows.length - this.limit;
    this.table.tBodies[0].replaceChildren(...rows.slice(0, this.limit).map((row) => row.element()));
    // The total is of all rows, so it would not be the sum of those found.
    if (this.table.tFoot) this.table.tFoot.hidden = this.words.length > 0;
    const found = this.words.length ? `${count(rows.length)} of ${count(this.rows.length)} rows match. ` : "";
    const said = found + (rest > 0 ? `Showing ${count(this.limit)} of ${count(rows.length)}.` : "");
    this.status.replaceChildren(...(said ? [said] : []));
    if (rest > 0) {
      const onclick = () => this.show(this.limit + Listing.STEP);
      const label = rest > Listing.STEP ? `Show ${count(Listing.STEP)} more` : "Show all";
      this.status.append(element("button", { type: "button", className: "button", onclick }, label));
    }
  }
}
