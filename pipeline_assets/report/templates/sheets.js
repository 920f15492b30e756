
// Opening a figure or a row to its records, in place of the page, so that they also print alone.
// The address says what is open, as in #open-<link>/2025-03-01/2025-03-31, so a phone's back button works.

const MOST_PRINTED = 10000;
const [main, article, opened] = ["main", "article", "#opened"].map((name) => document.querySelector(name));
let data;
let openListings = [];

const embedded = () => (data ??= JSON.parse(document.getElementById("data").textContent));
const longDate = (day) => new Date(day).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });
const spanText = (first, last) => [...new Set([first, last].map(longDate))].join(" to ");
const dayAfter = (day) => new Date(Date.parse(day) + 864e5).toISOString().slice(0, 10);

async function inflated(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// Undoes packing.py. Each column gets `cells`, the place of each record's value among its `texts` or `numbers`.
async function unpack(set) {
  const streams = await Promise.all(set.streams.map(inflated));
  for (const column of [set.days, ...set.keys, ...set.columns, set.files, set.lines].filter(Boolean)) {
    const [bytes, size] = [streams[column.stream], set.count];
    const cells = (column.cells = new Uint32Array(size));
    for (let at = 0; at < size; at++) {
      cells[at] = bytes[at] | (bytes[size + at] << 8) | (bytes[2 * size + at] << 16) | (bytes[3 * size + at] << 24);
      if (column.inSteps && at) cells[at] += cells[at - 1];
    }
    if ("units" in column) {
      let units = 0n;
      column.numbers = [null, ...new TextDecoder().decode(streams[column.units]).split(",").map((step) => (units += BigInt(step)))];
    }
  }
}

const textAt = (column, at) => column.texts[column.cells[at]];

function selected(set, { period, equal }) {
  const tests = set.keys.filter((key) => Object.hasOwn(equal, key.sql)).map((key) => (at) => textAt(key, at) === equal[key.sql]);
  if (period) tests.push((at) => textAt(set.days, at) >= period[0] && textAt(set.days, at) <= period[1]);
  return [...Array(set.count).keys()].filter((at) => tests.every((test) => test(at)));
}

// Numbers are whole counts of their smallest unit, so sums are exact. Hidden decimals are rounded off, half to even.
function decimal(units, { places = 0, hidden = 0 }) {
  const [size, step] = [units < 0n ? -units : units, 10n ** BigInt(hidden)];
  const rounded = size / step + (2n * (size % step) + ((size / step) % 2n) > step ? 1n : 0n);
  const digits = rounded.toString().padStart(places + 1, "0");
  const whole = digits.slice(0, digits.length - places).replace(/\B(?=(\d{3})+$)/g, ",");
  return `${units < 0n && rounded ? "-" : ""}${whole}${places ? `.${digits.slice(-places)}` : ""}`;
}

function cellText(column, at) {
  if (column.texts) return textAt(column, at);
  if (!column.cells[at]) return column.optional ? "" : "unknown";
  return decimal(column.numbers[column.cells[at]], column);
}

function totalText(column, places) {
  const known = places.filter((at) => column.numbers && column.cells[at]);
  const sum = decimal(known.reduce((total, at) => total + column.numbers[column.cells[at]], 0n), column);
  if (column.optional || known.length === places.length) return sum;
  return known.length ? `${sum} + unknown` : "unknown";
}

function condition(set, { period, equal }) {
  const literal = (value) => (value === null ? "is null" : `= '${value.replaceAll("'", "''")}'`);
  const parts = Object.entries(equal).map(([sql, value]) => `(${sql}) ${literal(value)}`);
  if (period) parts.push(`${set.day} between '${period[0]}' and '${period[1]}'`);
  return parts.join(" and ") || "true";
}

const argument = (text) => (/["$`\\!]/.test(text) ? `'${text.replaceAll("'", `'"'"'`)}'` : `"${text}"`);
const remark = (className, text, command) => element("p", { className }, text, element("code", {}, command));
const isWhole = (set, { period }) => !set.cut || (set.cut.day && period && period[0] > set.cut.day);

function whereTheRestIs(set, selection, className, text) {
  const query = argument(`from ${set.source} where ${condition(set, selection)}`);
  const lacking = set.cut.day ? `the records up to ${longDate(set.cut.day)}` : `${count(set.cut.count)} records`;
  const said = `${text} This file has no room for ${lacking}. The app has them all, and so has `;
  return remark(`notice cut ${className}`, said, `pipeline query ${embedded().business} ${query} -o records.xlsx`);
}

function remarks(set, selection) {
  const found = set.note ? [element("p", { className: "note" }, set.note)] : [];
  if (!isWhole(set, selection)) found.push(whereTheRestIs(set, selection, "", "This list and its totals may be incomplete."));
  if (!set.files) {
    const command = `pipeline trace ${embedded().business} ${set.source} --where ${argument(condition(set, selection))}`;
    found.push(remark("note unprinted", "Each row is made of several records. For their files and lines, run ", command));
  }
  return found;
}

const columnsOf = (set, selection) => set.columns.filter((_, at) => !selection.hidden.includes(at));
const totalsOf = (set, columns) => set.totals.flatMap((heading) => columns.filter((column) => column.heading === heading));

function recordsTable(set, selection, places) {
  const columns = columnsOf(set, selection);
  const totals = totalsOf(set, columns);
  const headings = [...columns.map((column) => column.heading), ...(set.files ? ["Source"] : [])];
  const classes = columns.map((column) => `${column.texts ? "" : "n"} ${column === totals[0] ? "main" : ""}`);
  const source = (at) => `${textAt(set.files, at)}, line ${set.lines.cells[at]}`;
  const texts = (at) => [...columns.map((column) => cellText(column, at)), ...(set.files ? [source(at)] : [])];
  const row = (tag, cells) =>
    element("tr", {}, ...cells.map((text, position) => {
      const cell = element(tag, { className: classes[position] ?? "long" }, ...(text ? [text] : []));
      if (tag === "td" && position && !cell.matches(".main")) {
        const [, label, unit] = (cell.matches(".n") && /\d$/.test(text) && headings[position].match(/^(.+), (\S+)$/)) || [];
        Object.assign(cell.dataset, unit ? { label, unit: unit === "%" ? unit : ` ${unit}` } : { label: headings[position] });
      }
      return cell;
    }));
  const table = element("table", {}, element("thead", {}, row("th", headings)), element("tbody"));
  if (totals.length) {
    const sums = headings.map((_, at) => (totals.includes(columns[at]) ? totalText(columns[at], places) : ""));
    table.append(element("tfoot", {}, row("td", [sums[0] || "Total", ...sums.slice(1)])));
  }
  const box = element("div", { className: "listing" }, table);
  const rows = places.map((at) => ({ cells: () => texts(at), element: () => row("td", texts(at)) }));
  openListings.push(new Listing(box, rows, 200));
  return box;
}

async function recordsOf(selection) {
  const set = embedded().sets[selection.set];
  await (set.unpacked ??= unpack(set));
  const places = selected(set, selection);
  const list = places.length ? recordsTable(set, selection, places) : element("p", {}, "There are no records to show.");
  return { set, places, nodes: [...remarks(set, selection), list] };
}

async function recordsView(selection, controls = []) {
  const { set, places, nodes } = await recordsOf(selection);
  const figure = (label, text) =>
    element("div", { className: text.length > 11 ? "wide" : "" }, element("dt", {}, label), element("dd", { className: "value" }, text));
  const figures = totalsOf(set, columnsOf(set, selection)).map((column) => figure(column.heading, totalText(column, places)));
  const days = places.map((at) => textAt(set.days, at)).filter(Boolean);
  return [
    element("h2", { className: "title", tabIndex: -1 }, selection.title),
    ...controls,
    element("p", { className: "when" }, selection.period?.[2] ?? (days.length ? spanText(days[0], days.at(-1)) : "")),
    element("dl", { className: "figures" }, ...figures, figure("Records", count(places.length))),
    element("section", { className: "card" }, ...nodes),
  ];
}

function periodControls(link, set, period) {
  const go = (first = "", last = "") => `#open-${link}${first || last ? `/${first}/${last}` : ""}`;
  const chips = [...set.periods, ["", "", "All"]].map(([first, last, text]) => {
    const isCurrent = first === (period?.[0] ?? "") && last === (period?.[1] ?? "");
    return element("a", { href: go(first, last), ariaCurrent: isCurrent ? "true" : null }, text);
  });
  const form = document.getElementById("period").content.firstElementChild.cloneNode(true);
  [form.elements.first.value, form.elements.last.value] = period ?? ["", ""];
  // Choosing a period is no step in the browser's history, so that going back leaves the statement.
  const choose = (event, address) => (event.preventDefault(), location.replace(address));
  form.onsubmit = (event) => choose(event, go(form.elements.first.value, form.elements.last.value));
  for (const chip of chips) chip.onclick = (event) => choose(event, chip.hash);
  return [element("nav", { className: "chips", ariaLabel: "Periods" }, ...chips), form];
}

// A statement is handed over, so it is whole for the period that it names, or it is not shown.
async function statementView(link, selection, first, last) {
  const set = embedded().sets[selection.set];
  const days = set.days.texts.filter(Boolean);
  const held = set.cut?.day ? dayAfter(set.cut.day) : days[0];
  const [from, to] = [first || held, last || days.at(-1)];
  const named = set.periods.find((period) => period[0] === from && period[1] === to);
  const period = (first || last || set.cut) && from && to ? (named ?? [from, to, spanText(from, to)]) : null;
  const [chosen, controls] = [{ ...selection, period }, periodControls(link, set, period)];
  const refusal = (notice) => [element("h2", { className: "title", tabIndex: -1 }, selection.title), ...controls, notice];
  if (period && from > to) return refusal(element("p", { className: "notice" }, "The first day is after the last."));
  if (!isWhole(set, chosen)) return refusal(whereTheRestIs(set, chosen, "", "A whole statement for those days can't be made here."));
  if (set.cut && !first) controls.push(whereTheRestIs(set, selection, "unprinted", `This statement starts on ${longDate(from)}.`));
  return recordsView(chosen, controls);
}

async function enliven(root) {
  const listings = [...root.querySelectorAll(".listing")].map(Listing.ofTable);
  if (root !== main) openListings.push(...listings);
  for (const box of root.querySelectorAll("[data-records]")) {
    box.replaceChildren(...(await recordsOf(embedded().selections[box.dataset.records])).nodes);
  }
  return root;
}

async function viewOf(link, first, last) {
  const sheet = document.getElementById(`sheet-${link}`);
  if (sheet) return [await enliven(document.importNode(sheet.content, true))];
  const selection = Object.hasOwn(embedded().selections, link) && embedded().selections[link];
  if (!selection) return [element("h2", { className: "title", tabIndex: -1 }, "That is no longer on the page.")];
  return selection.isStatement ? statementView(link, selection, first, last) : recordsView(selection);
}

let [lastOpener, mainScroll] = [null, 0];

async function show() {
  const [, link, first, last] = location.hash.match(/^#open-(\w+)(?:\/(\d{4}-\d\d-\d\d)?\/(\d{4}-\d\d-\d\d)?)?$/) ?? [];
  if (!link && article.hidden) return; // A link within the page.
  if (article.hidden) [lastOpener, mainScroll] = [document.activeElement, scrollY];
  openListings = [];
  opened.replaceChildren(...(link ? await viewOf(link, first, last) : []));
  [main.hidden, article.hidden] = [Boolean(link), !link];
  (link ? opened.querySelector(".title") : lastOpener)?.focus({ preventScroll: true });
  scrollTo(0, link ? 0 : mainScroll);
}

addEventListener("hashchange", show);
addEventListener("beforeprint", () => openListings.forEach((listing) => listing.show(MOST_PRINTED)));
const cameToPage = !location.hash.startsWith("#open-");
document.getElementById("back").onclick = () => (cameToPage ? history.back() : (location.hash = ""));
document.getElementById("print").onclick = () => print();
enliven(main).then(show);
