// A table of the labels in the filter's scope, with their counts, scores and phrases. Any column sorts it.
const FIRST_LABELS = 8;
const SHORT_NAME = 14; // characters that fit beside the figures in a narrow table
const fillLabels = entryTable(byId("legend"), byId("all-labels"), FIRST_LABELS);
// Each column's `value` is what it is sorted by. Counts start at the largest, and scores at the worst.
const COLUMNS = [
  { title: "Label", value: (line) => line.label },
  { title: "Predicted", value: (line) => line.predicted.length, descending: true },
  { title: "Expected", value: (line) => line.expected.length, descending: true },
  { title: "Precision", value: ({ right, extra }) => right / (right + extra) },
  { title: "Recall", value: ({ right, missed }) => right / (right + missed) },
  { title: "F1", value: ({ right, extra, missed }) => (2 * right) / (2 * right + extra + missed) },
].slice(0, goldRows.length ? undefined : 2);
let sorting = { column: COLUMNS[1], descending: true };

// Among mistakes alone nothing is right, so there `right` and the scores have no value.
function labelLines(filter, scope) {
  const [predicted, expected, extra, missed] = ["predicted", "expected", "extra", "missed"].map((view) =>
    grouped(scope, (row) => listedUnder(row, view, filter)),
  );
  const lines = [...colours.keys()].map((label) => {
    const count = (groups) => groups.get(label)?.length ?? 0;
    const figures = { right: filter.mistakes ? NaN : count(expected) - count(missed), extra: count(extra), missed: count(missed) };
    const chosen = filter.labels.includes(label);
    return { label, chosen, predicted: predicted.get(label) ?? [], expected: expected.get(label) ?? [], ...figures };
  });
  return lines.filter(({ label, chosen }) => (chosen || predicted.has(label) || expected.has(label)) && isSought(label));
}

// A score that has no value comes last in either direction.
function compareLines(one, other) {
  const [first, second] = [one, other].map(sorting.column.value);
  if (Number.isNaN(first) || Number.isNaN(second)) return Number.isNaN(first) - Number.isNaN(second);
  const order = typeof first === "string" ? first.localeCompare(second, undefined, { numeric: true }) : first - second;
  return sorting.descending ? -order : order;
}

function labelLine(line, filter) {
  const { label, chosen } = line;
  const pressed = chosen && filter.view === "all";
  const style = chipStyle(colours.get(label));
  const attributes = { class: "chip", tabindex: -1, style, "data-toggle": label, "aria-pressed": pressed };
  const pick = (view) => ({ labels: [label], view });
  const count = (view) => make("td", { class: "count" }, line[view].length ? entry(pick(view), filter, line[view].length) : "0");
  const errors = (view, what) => (line[view] ? entry(pick(view), filter, `${line[view]} ${what}`) : "");
  const cells = [count("predicted")];
  if (goldRows.length) {
    const score = (column, below) => make("td", { class: "score" }, make("div", {}, percent(column.value(line))), below);
    const [precision, recall, f1] = COLUMNS.slice(-3);
    cells.push(count("expected"), score(precision, errors("extra", "wrong")), score(recall, errors("missed", "missed")), score(f1, ""));
  }
  const phrases = make("td", { class: "phrases" }, ...phraseEntries(line.predicted, label, pick("predicted"), filter));
  return make("tr", {}, make("th", { scope: "row" }, make("button", attributes, isolated(label))), ...cells, phrases);
}

function updateLabels(filter, scope) {
  const lines = labelLines(filter, scope);
  fillLabels(lines.sort(compareLines), (line) => labelLine(line, filter));
  for (const column of COLUMNS) {
    const direction = sorting.descending ? "descending" : "ascending";
    column.heading.setAttribute("aria-sort", column === sorting.column ? direction : "none");
  }
  byId("no-labels").hidden = lines.length > 0;
  byId("scores-note").hidden = !filter.mistakes;
}

// `redraw` is called when the overview's own controls change.
function setUpLabels(redraw) {
  const buttons = COLUMNS.map((column) => {
    const button = make("button", { tabindex: -1 }, column.title);
    column.heading = make("th", { scope: "col" }, button);
    button.addEventListener("click", () => {
      sorting = { column, descending: column === sorting.column ? !sorting.descending : Boolean(column.descending) };
      redraw();
    });
    return button;
  });
  const head = byId("legend").tHead;
  head.append(make("tr", {}, ...COLUMNS.map((column) => column.heading)));
  oneTabStop(head, buttons[0], (button, key) => buttons[buttons.indexOf(button) + { ArrowLeft: -1, ArrowRight: 1 }[key]]);
  byId("legend").classList.toggle("scored", goldRows.length > 0);
  byId("legend").classList.toggle("long-names", [...colours.keys()].some((label) => label.length > SHORT_NAME));
  byId("label-search").hidden = new Set(rows.flatMap((row) => row.all)).size <= FIRST_LABELS;
  byId("label-search").addEventListener("input", redraw);
}
