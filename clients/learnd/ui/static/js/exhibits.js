// A review's exhibits: each cited file or search, with what changed in it and its deciding lines.

import { address } from "./address.js";
import { h, icon } from "./dom.js";
import { count, prose } from "./format.js";

// Longer runs of cited lines start folded after this many, and folds open by this many at a time.
const FIRST_LINES = 60;
const UNFOLDED_LINES = 200;
// What this checkout has at those paths is not the code that the finding is about.
const NOT_HERE = { flag: "", problem: "", notes: [], hunks: [], lines: [] };
const SIDES = ["the first", "the second"];
const SIGNS = { added: "+", removed: "−" };
// By a source's fate, with what most likely makes a finding false first.
const FLAGS = {
  deciding: "Deciding lines changed",
  gone: "Gone",
  unreadable: "Cannot be read",
  changed: "Changed",
  moved: "Moved",
  unchanged: "",
};

// What has changed comes first. Code that both findings of a pair cite is shown once.
export function evidence(reviews) {
  const byCitation = new Map();
  const flags = Object.values(FLAGS);
  reviews.forEach(({ finding, exhibits, sources: all }, side) => {
    exhibits.forEach((each, index) => {
      const sources = all.filter(({ exhibit = 0 }) => exhibit === index);
      const own = sources.map(
        ({ fate, deciding_changed }) =>
          FLAGS[deciding_changed && fate !== "gone" ? "deciding" : fate],
      );
      const citation = JSON.stringify([each.digest, sources.map(({ label }) => label)]);
      const citedBy = byCitation.has(citation) ? "both" : SIDES[side];
      byCitation.set(citation, {
        ...each,
        sources,
        flag: flags.find((flag) => own.includes(flag)),
        citedBy: reviews.length > 1 && citedBy,
        ...(finding.elsewhere && NOT_HERE),
      });
    });
  });
  const ordered = [...byCitation.values()];
  ordered.sort((one, other) => flags.indexOf(one.flag) - flags.indexOf(other.flag));
  // Among several changes the cited code starts closed, so that none of them is pushed out of sight.
  const isOnlyChange = !ordered[1]?.flag;
  return [
    ordered.map((each) => exhibit(each, isOnlyChange)),
    comments(reviews.flatMap(({ finding }) => finding.reviews)),
  ];
}

function comments(urls) {
  const link = (url) => {
    const href = url.startsWith("https://") && url;
    return h("p", h("a", { href, target: "_blank", rel: "noreferrer" }, url));
  };
  return urls.length > 0 && h("section.stack.tight", h("h2", "Review comments"), urls.map(link));
}

function exhibit(shown, isOnlyChange) {
  const { path, search, sources, flag, citedBy, problem, notes, hunks, lines } = shown;
  const present = sources.filter(({ today }) => today);
  const cited = lines.length > 0 && present.length > 0 && (() => file(lines, present));
  const href = address("/findings", { folder: path });
  const narrowing = ({ label, today, fate }) => {
    const where = [today?.symbol, today?.lines?.join("–"), search && `lines with “${search}”`];
    const before = (fate === "moved" || !today) && h("s", label);
    return h("span", before, before && " ", where.filter(Boolean).join(" "));
  };
  const hunk = ({ title, kind, rows }, index) => [
    (title || (index > 0 && !search)) && h(".gap", title),
    rows.map((row) => changeRow(row, kind, present)),
  ];
  const name = h("a.path.link", { href, title: "All findings on it" }, h("b", path));
  const header = [
    icon(search ? "search" : "file"),
    h(".labels.row.wrap.muted", name, sources.map(narrowing)),
    flag && h("b.flag.pill.stale", flag),
    citedBy && h("b.flag.pill", `Cited by ${citedBy}`),
  ];
  return h(
    "section.exhibit.card",
    h("header.item.row.wrap.tops", header),
    [problem, ...notes].map((remark) => remark && h("p.item.muted", prose(remark))),
    hunks.length > 0 && h(".code", hunks.map(hunk)),
    cited &&
      (hunks.length ? onDemand("The cited code as it is now", cited, isOnlyChange) : cited()),
  );
}

function onDemand(label, build, open) {
  const details = h("details", { open }, h("summary.item.muted", label));
  details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

function isWithin(spans, number) {
  return spans.some(([first, last]) => first <= number && number <= last);
}

function decidingSpans(sources) {
  return sources.map(({ today }) => today.lines).filter(Boolean);
}

// A file's deciding lines, each under its symbol's first line, with the rest folded away.
function file(lines, sources) {
  const cited = sources.map(({ symbol_lines }) => symbol_lines ?? [1, lines.length]);
  const deciding = decidingSpans(sources);
  const shown = sources.flatMap(({ today, symbol_lines: [start] = [] }, index) => {
    const [first, last] = today.lines ?? cited[index];
    return [
      [first, Math.min(last, first + FIRST_LINES - 1)],
      [start, start],
    ];
  });
  const kind = (number) => (isWithin(cited, number) ? "" : "uncited");
  const row = (number) =>
    line(kind(number), [number], lines[number - 1], isWithin(deciding, number));
  const rows = [];
  for (let number = 1; number <= lines.length; number++) {
    const first = number;
    while (!isWithin(shown, first) && number < lines.length && !isWithin(shown, number + 1))
      number++;
    rows.push(isWithin(shown, first) ? row(first) : fold(first, number, row, first === 1));
  }
  return h(".code", rows);
}

// Stands for lines `first` to `last`. The one at the top opens upwards, away from the cited code.
function fold(first, last, row, opensUpwards) {
  const rows = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => row(from + index));
  if (last - first < 3) return rows(first, last);
  function onclick() {
    const size = Math.min(UNFOLDED_LINES, last - first + 1);
    const parts = opensUpwards
      ? [fold(first, last - size, row, true), rows(last - size + 1, last)]
      : [rows(first, first + size - 1), fold(first + size, last, row, false)];
    element.replaceWith(...parts.flat());
  }
  const label = [icon("unfold"), count(last - first + 1, "more line")];
  const element = h("button.fold.row", { type: "button", onclick }, label);
  return element;
}

function changeRow({ kind, runs, old, new: now, path }, hunkKind, sources) {
  if (path)
    return line(kind, [], [[`${path}:${kind === "removed" ? old : now}: `, "comment"], ...runs]);
  const numbers = [kind !== "added" && hunkKind === "diff" && old, kind !== "removed" && now];
  return line(kind, numbers, runs, isWithin(decidingSpans(sources), now));
}

function line(kind, numbers, runs, isDeciding) {
  const text = runs.map(([part, style]) =>
    style ? h(`span.${style.replace(" ", ".")}`, part) : part,
  );
  // The rest of a line that wraps starts a little to the right of its beginning.
  const indent = /^\s*/.exec(runs.map(([part]) => part).join(""))[0];
  const hang = indent.includes("\t") ? 0 : Math.min(indent.length + 2, 18);
  // Numbers and signs are drawn by the style sheet, so that copied code is without them.
  const gutter = numbers.map((number) => h("span.number", { "data-text": number || "" }));
  return h(
    `.line.${kind}.${isDeciding ? "deciding" : ""}`,
    gutter,
    h("span.sign", { "data-text": SIGNS[kind] ?? "" }),
    h("code", { style: { "--hang": `${hang}ch` } }, text),
  );
}
