// Lists the records a page at a time. The address holds the filter, so that reload and Back keep it.
const PAGE = 50;
const UNFOLDED_IN_PRINT = 500; // a longer list is printed with one line for each record
const WAYS_IN_PRINT = 3000; // with more, only the paths to administrator are printed
const FILTERS = ["search", "outcome", "severity", "actor"];
const list = byId("list");
const records = data.rows.map(([id, time, ...rest]) => {
  const [outcome, severity, name, account, actor, gist] = rest.slice(0, 6).map((word) => data.words[word]);
  return { id, time, outcome, severity, name, account, actor, gist, earlier: rest[6], particulars: rest[7], wrote: rest[8] };
});
const inPeriod = records.filter((record) => !record.earlier);
let matching = [];
let listed = null; // the query that the list shows

function particulars(record) {
  const link = element("a", "", record.id);
  link.href = `#records?${new URLSearchParams({ record: record.id })}`;
  const brief = { findings: [], tables: [], facts: { Shortened: "This page has only the record's line. idwarden audit has the rest." } };
  const { findings, tables, facts } = record.particulars ?? brief;
  return element("div", "particulars",
    ...findings.map(([code, message, fix, author]) => element("p", "", element("code", "", code), " ", message,
      author && element("small", "", `By: ${author}`), fix[0] && element("small", "", "Fix: ", ...withCommands(fix)))),
    ...tables.map(([headings, rows, wrong]) => table(`differences ${wrong ? "standing" : ""}`, ["Field", ...headings], rows)),
    element("dl", "", ...[...Object.entries(facts), ["Record", link]].flatMap(([name, value]) =>
      [element("dt", "", name), element("dd", "", name === "Run" ? outward(value) : value)])));
}

function outward(url) {
  if (!url.startsWith("https://")) return url;
  return Object.assign(element("a", "", url), { href: url, rel: "noreferrer" });
}

function entry(record) {
  const settled = ["restored", "adopted", "in_sync", "config_changed", "provisioned", "retired"].includes(record.outcome);
  const details = element("details", "", element("summary", "",
    element("time", "", record.time.slice(0, 19).replace("T", " ")),
    element("span", "", element("span", `badge ${settled ? "settled" : record.severity}`, record.outcome), element("small", "", record.severity)),
    element("span", "", record.name, element("small", "", record.account)),
    record.wrote ? element("span", "", "idwarden", record.actor && element("small", "", `after ${record.actor}`)) : element("span", "", record.actor),
    element("span", "gist", record.gist)));
  details.dataset.record = record.id;
  return filledOnOpening(details, () => particulars(record));
}

function textOf(record) {
  const { findings = [], tables = [], facts = {} } = record.particulars ?? {};
  return (record.text ??= [
    record.id, record.time, record.outcome, record.severity, record.name, record.account, record.actor, record.gist,
    findings, tables.map(([, rows]) => rows), Object.values(facts),
  ].flat(4).join("\n").toLowerCase());
}

// Leaves so many of the matching records in the list, and gives the first that it added.
function show(wanted) {
  const from = list.childElementCount;
  const added = document.createDocumentFragment();
  for (const record of matching.slice(from, wanted)) added.append(entry(record));
  const first = added.firstChild;
  list.append(added);
  if (from > wanted) list.replaceChildren(...Array.prototype.slice.call(list.children, 0, wanted));
  const shown = Math.min(wanted, matching.length);
  const filtered = listed ? ` that match, out of ${number(inPeriod.length)}` : "";
  byId("count").textContent = shown ? `Showing ${number(shown)} of ${number(matching.length)}${filtered}.` : "No records match.";
  byId("more").hidden = byId("all").hidden = shown === matching.length;
  return first;
}

function chosenBy(query) {
  if (query.has("record")) return ["One record", records.filter((record) => record.id === query.get("record"))];
  if (!query.has("only")) return ["", inPeriod];
  const [title, rows] = Object.hasOwn(data.selections, query.get("only")) ? data.selections[query.get("only")] : ["Not in this report", []];
  return [title, rows.map((row) => records[row])];
}

function queryInAddress() {
  return new URLSearchParams(/^#records\?(.*)/s.exec(location.hash)?.[1] ?? "");
}

function followAddress() {
  const query = queryInAddress();
  if (listed === query.toString()) return;
  listed = query.toString();
  for (const name of FILTERS) byId(name).value = query.get(name) ?? "";
  const [title, chosen] = chosenBy(query);
  byId("only").hidden = !title;
  byId("only").firstChild.textContent = `${title}.`;
  const words = (query.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const exact = FILTERS.slice(1).filter((name) => query.has(name));
  matching = chosen.filter((record) =>
    exact.every((name) => record[name] === query.get(name)) && words.every((word) => textOf(record).includes(word)));
  list.replaceChildren();
  const first = show(PAGE);
  if (first && query.has("record")) first.open = true;
}

function arrive() {
  followAddress();
  if (!listed && location.hash !== "#records") return;
  byId("arrival").focus({ preventScroll: true });
  byId("records").scrollIntoView();
}

for (const name of FILTERS) {
  byId(name).addEventListener("input", () => {
    const query = queryInAddress();
    const typing = name === "search" && query.has(name); // one step back for a search, and not one for each letter
    query.delete("record");
    byId(name).value ? query.set(name, byId(name).value) : query.delete(name);
    history[typing ? "replaceState" : "pushState"](null, "", `#records?${query}`);
    followAddress();
  });
}
// Focus moves to the first new record, because the button may be gone.
byId("more").addEventListener("click", () => show(list.childElementCount + PAGE).firstChild.focus());
byId("all").addEventListener("click", () => show(Infinity).firstChild.focus());
// The event can come after typing has changed the address again, and must not take the focus away then.
addEventListener("hashchange", ({ newURL }) => {
  if (newURL === location.href) arrive();
});
// A link to the address that the page already has raises no such event.
addEventListener("click", ({ target }) => {
  if (target.closest?.("a[href^='#records']")?.hash === location.hash) setTimeout(arrive);
});

let beforePrint = { shown: 0, folded: [] };
addEventListener("beforeprint", () => {
  const shown = list.childElementCount;
  show(Infinity);
  const inList = matching.length <= UNFOLDED_IN_PRINT ? ", #list details" : "";
  const folded = [...document.querySelectorAll(`details.rest, details.incident, details.account${inList}`)].filter((details) => !details.open);
  const inFull = Object.values(data.access.ways).reduce((sum, ways) => sum + (ways?.length ?? 0), 0) <= WAYS_IN_PRINT;
  for (const details of folded) {
    if (inFull || !details.dataset.account) details.fill?.();
    details.open = true;
  }
  beforePrint = { shown, folded };
});
addEventListener("afterprint", () => {
  for (const details of beforePrint.folded) details.open = false;
  show(beforePrint.shown);
});
arrive();
