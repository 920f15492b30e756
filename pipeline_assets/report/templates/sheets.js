
// Opening a figure or a row to its records, in place of the page, so that they also print alone.

const MOST_PRINTED = 10000;
const [main, article, opened] = ["main", "article", "#opened"].map((name) => document.querySelector(name));
let data;
let openListings = [];

const embedded = () => (data ??= JSON.parse(document.getElementById("data").textContent));

// The streams come in the order that packing.py writes them: day, keys, columns, file, line.
async function unpack(set) {
  const bytes = Uint8Array.from(atob(set.streams), (letter) => letter.charCodeAt(0));
  const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
  const streams = text.split("\n").map((stream) => stream.split(","));
  set.dayCells = streams.shift();
  for (const column of [...set.keys, ...set.columns]) column.cells = streams.shift();
  [set.fileCells, set.lineCells] = streams;
}

function selected(set, { period, equal }) {
  const tests = set.keys
    .filter((key) => Object.hasOwn(equal, key.sql))
    .map((key) => (at) => key.values[key.cells[at]] === equal[key.sql]);
  if (period) tests.push((at) => set.days[set.dayCells[at]] >= period[0] && set.days[set.dayCells[at]] <= period[1]);
  return [...Array(set.count).keys()].filter((at) => tests.every((test) => test(at)));
}

// Numbers are whole counts of their smallest unit, so sums are exact.
function decimal(units, places) {
  const digits = (units < 0n ? -units : units).toString().padStart(places + 1, "0");
  const whole = digits.slice(0, digits.length - places).replace(/\B(?=(\d{3})+$)/g, ",");
  return `${units < 0n ? "-" : ""}${whole}${places ? `.${digits.slice(-places)}` : ""}`;
}

function cellText(column, at) {
  if (column.texts) return column.texts[column.cells[at]];
  if (column.cells[at] === "") return column.optional ? "" : "unknown";
  return decimal(BigInt(column.cells[at]), column.places);
}

function totalText(column, places) {
  const known = places.map((at) => column.cells[at]).filter(Boolean);
  const sum = decimal(known.reduce((total, units) => total + BigInt(units), 0n), column.places);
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

function remarks(set, selection) {
  const { business } = embedded();
  const remark = (className, text, command) => element("p", { className }, text, element("code", {}, command));
  const where = condition(set, selection);
  const found = set.note ? [element("p", { className: "note" }, set.note)] : [];
  if (set.cut && !(set.cut.day && selection.period && selection.period[0] > set.cut.day)) {
    const text = `This list and its totals may be incomplete: ${set.cut.text} did not fit in the page. For all, run `;
    const query = argument(`from ${set.source} where ${where}`);
    found.push(remark("note cut", text, `pipeline query ${business} ${query} -o records.xlsx`));
  }
  if (!set.files) {
    const command = `pipeline trace ${business} ${set.source} --where ${argument(where)}`;
    found.push(remark("note", "Each row is made of several records. For their files and lines, run ", command));
  }
  return found;
}

function recordsTable(set, selection, places) {
  // What every record has in common is in the heading already.
  const isOneDay = selection.period && selection.period[0] === selection.period[1] && set.columns.length > 2;
  const isCommon = ({ heading, sql }) =>
    selection.without.includes(heading) || Object.hasOwn(selection.equal, sql) || (isOneDay && sql === set.day);
  const columns = set.columns.filter((column) => set.totals.includes(column.heading) || !isCommon(column));
  const headings = [...columns.map((column) => column.heading), ...(set.files ? ["Source"] : [])];
  const classes = columns.map((column) => `${column.texts ? "" : "n"} ${column.heading === set.totals[0] ? "main" : ""}`);
  const source = (at) => `${set.files[set.fileCells[at]]}, line ${set.lineCells[at]}`;
  const texts = (at) => [...columns.map((column) => cellText(column, at)), ...(set.files ? [source(at)] : [])];
  const row = (tag, cells) =>
    element("tr", {}, ...cells.map((text, position) => {
      const cell = element(tag, { className: classes[position] ?? "source" }, ...(text ? [text] : []));
      if (tag === "td" && position && !cell.matches(".main")) cell.dataset.label = headings[position];
      return cell;
    }));
  const table = element("table", {}, element("thead", {}, row("th", headings)), element("tbody"));
  if (set.totals.length) {
    const totals = headings.map((heading, at) => (set.totals.includes(heading) ? totalText(columns[at], places) : ""));
    table.append(element("tfoot", {}, row("td", [totals[0] || "Total", ...totals.slice(1)])));
  }
  const box = element("div", { className: "listing" }, table);
  const rows = places.map((at) => ({ cells: () => texts(at), element: () => row("td", texts(at)) }));
  openListings.push(new Listing(box, rows, 200));
  return box;
}

async function recordsView(selection, withHeading) {
  const set = embedded().sets[selection.set];
  await (set.unpacked ??= unpack(set));
  const places = selected(set, selection);
  const list = places.length ? recordsTable(set, selection, places) : element("p", {}, "There are no records to show.");
  if (!withHeading) return [...remarks(set, selection), list];
  const figure = (label, text) => element("div", {}, element("dt", {}, label), element("dd", {}, text));
  const totals = set.totals.map((heading) => set.columns.find((column) => column.heading === heading));
  const figures = totals.map((column) => figure(column.heading, totalText(column, places)));
  const [first, last] = [places[0], places.at(-1)].map((at) => set.days[set.dayCells[at]]);
  const day = (text) => new Date(text).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });
  const span = first && last ? [...new Set([day(first), day(last)])].join(" to ") : "";
  return [
    element("h2", { className: "title", tabIndex: -1 }, selection.title),
    element("p", { className: "period" }, selection.period?.[2] ?? span),
    ...remarks(set, selection),
    ...(places.length ? [element("dl", {}, ...figures, figure("Records", count(places.length)))] : []),
    list,
  ];
}

async function enliven(root) {
  const listings = [...root.querySelectorAll(".listing")].map(Listing.ofTable);
  if (root !== main) openListings.push(...listings);
  for (const box of root.querySelectorAll("[data-records]")) {
    box.append(...(await recordsView(embedded().selections[box.dataset.records], false)));
  }
  return root;
}

async function show(link) {
  openListings = [];
  const template = link && document.getElementById(link);
  if (template?.content) opened.replaceChildren(await enliven(document.importNode(template.content, true)));
  else opened.replaceChildren(...(link ? await recordsView(embedded().selections[link], true) : []));
  main.hidden = Boolean(link);
  article.hidden = !link;
}

// Each sheet is a step in the browser's history, so a phone's back button leads back to the same place.
let lastOpener;
document.addEventListener("click", async ({ target }) => {
  const opener = target.closest(".open") ?? target.closest("tbody tr, dl div")?.querySelector(".open");
  if (!opener || (opener !== target && String(getSelection()))) return;
  if (main.contains(opener)) lastOpener = opener;
  history.replaceState({ ...history.state, top: scrollY }, "");
  history.pushState({ link: opener.dataset.open }, "");
  await show(opener.dataset.open);
  scrollTo(0, 0);
  opened.querySelector(".title").focus({ preventScroll: true });
});

addEventListener("popstate", async ({ state }) => {
  if (!state?.link && article.hidden) return; // A link within the page.
  await show(state?.link);
  if (!state?.link) lastOpener?.focus({ preventScroll: true });
  scrollTo(0, state?.top ?? 0);
});

addEventListener("beforeprint", () => openListings.forEach((listing) => listing.show(MOST_PRINTED)));
document.getElementById("back").onclick = () => history.back();
document.getElementById("print").onclick = () => print();
document.getElementById("caveat").hidden = !main.querySelector(".notice");
document.documentElement.classList.add("scripted");
// After a reload the page may be a newer one, in which a link's number means something else.
history.replaceState(null, "");
enliven(main);
