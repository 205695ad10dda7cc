// The page's rows, as report_rows.py wrote them, with what the overview counts of each.
const rows = Array.from(document.querySelectorAll('script[type="application/json"]'), (script) =>
  JSON.parse(script.textContent),
);
const settings = rows.pop();
const APOSTROPHES = /['‘’ʼ]/g;
const normalised = (text) => text.toLowerCase().trim().replace(/\s+/g, " ").replace(APOSTROPHES, "'");

// Python's offsets count code points, and JavaScript's count UTF-16 units.
function convertOffsets(row) {
  const units = [0];
  for (const character of row.text) units.push(units.at(-1) + character.length);
  const spans = [row, ...row.alternatives].flatMap((holder) => [...holder.spans, ...holder.against]);
  const places = spans.flatMap((span) => [span.place, ...span.stressed]);
  for (const range of [...places, ...row.flips, ...row.read, ...row.tree]) {
    range[0] = units[range[0]];
    range[1] = units[range[1]];
  }
}

// Each missed label with each that was given in its place. `null` stands for none.
function confusionsOf({ mistaken, missed, extra }) {
  const orNone = (labels) => (labels.length ? labels : [null]);
  return mistaken.length ? orNone(missed).flatMap((wanted) => orNone(extra).map((given) => [wanted, given])) : [];
}

for (const row of rows) {
  convertOffsets(row);
  row.predicted = row.labels.map(([label]) => label);
  row.expected = row.gold ?? [];
  row.judged = row.predicted.filter((label) => !row.unknown?.includes(label)); // the others are neither right nor wrong
  row.missed = row.expected.filter((label) => !row.predicted.includes(label));
  row.extra = row.gold ? row.judged.filter((label) => !row.gold.includes(label)) : [];
  row.mistaken = [...row.missed, ...row.extra];
  row.all = [...row.predicted, ...row.missed];
  row.phrases = new Map(row.predicted.map((label) => [label, new Map()])); // by label and group, a span's place
  row.confusions = confusionsOf(row);
}
for (const [label, name, members] of settings.groups) {
  for (const [row, span] of members) rows[row].phrases.get(label).set(name, rows[row].spans[span].place);
}
const goldRows = rows.filter((row) => row.gold);
const isRight = (row) => !row.mistaken.length;
const accuracy = (some) => some.filter(isRight).length / some.length;
const colours = new Map(settings.colours);
// In one text no two labels share a colour, so there a label may have another than its usual one.
const colourIn = (row, label) => row.labels.find(([name]) => name === label)?.[2] ?? colours.get(label) ?? "silver";

// The columns that the gold labels were read from, which would only say them again: a 0/1 column for each label, or
// one that repeats them in most rows.
function goldColumns() {
  const repeats = new Map();
  for (const [name, , repeat] of goldRows.flatMap((row) => row.columns)) {
    repeats.set(name, (repeats.get(name) ?? 0) + repeat);
  }
  const labelled = goldRows.filter((row) => row.gold.length).length;
  return new Set([...repeats.keys()].filter((name) => colours.has(name) || repeats.get(name) > labelled / 2));
}
