// The filter's controls and the list. The filter is kept in the browser's history, and the controls only show it,
// so Back and reloading bring back both together.
const PAGE = 100;
const VIEWS = {
  all: "predicted or expected",
  predicted: "predicted",
  expected: "expected",
  extra: "predicted but not expected",
  missed: "expected but not predicted",
};
let filter = NO_FILTER;
let matching = [];

// Add the next rows to the list, and return the first one's element.
function showMore() {
  const shown = byId("rows").childElementCount;
  const added = matching.slice(shown, shown + PAGE);
  const pattern = searchPattern(filter.search);
  byId("rows").append(...added.map((row) => drawRow(row, pattern)));
  for (const row of added) row.drawing?.reveal(); // an element that left the page forgets how it was scrolled
  const left = matching.length - shown - added.length;
  byId("rest").hidden = !left;
  byId("left").textContent = `${plural(left, "more text")} not shown.`;
  return added[0]?.article;
}

// The pick in words, as it has no control of its own.
function pickText() {
  const parts = filter.pair ? ["· ", ...pairWords(filter, isolated)] : [];
  const view = filter.mistakes && filter.view === "all" ? "mistakes about" : VIEWS[filter.view];
  if (filter.labels.length) parts.push(`· ${view}: `, ...joined(filter.labels.map((label) => isolated(label)), " or "));
  if (filter.phrase) parts.push(", because of ", quoted(filter.phrase));
  return parts;
}

function updateTables(scope = inScope(filter)) {
  updateConfusions(filter, scope);
  updateLabels(filter, scope);
}

function show(next) {
  filter = next;
  const scope = inScope(filter);
  matching = selected(filter);
  if (byId("search").value !== filter.search) byId("search").value = filter.search;
  for (const name of Object.keys(SWITCHES)) {
    byId(name).checked = filter[name];
    byId(`${name}-count`).textContent = ` (${selected({ ...filter, [name]: true }).length})`;
  }
  byId("count").textContent = `${matching.length} of ${plural(rows.length, "text")}`;
  byId("filters").replaceChildren(...pickText());
  byId("clear").hidden = same(filter, NO_FILTER);
  byId("no-rows").hidden = matching.length > 0;
  byId("no-rows").textContent = rows.length ? "No text matches. Try other words, or clear the filters." : "There are no texts.";
  byId("scope").hidden = scope.length === rows.length;
  byId("scope").textContent = `This overview is of the ${plural(scope.length, "text")} left by the search and the boxes.`;
  updateTables(scope);
  updateCurve(filter, scope);
  byId("rows").replaceChildren();
  showMore();
}

function change(changes) {
  show({ ...filter, ...changes });
  history.replaceState(filter, "");
}

// Like following a link: Back undoes it.
function follow(pick) {
  show({ ...filter, ...pick });
  history.pushState(filter, "");
  const { top } = byId("status").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) byId("status").scrollIntoView();
}

function toggle(label) {
  const chosen = filter.view === "all" ? filter.labels : [];
  const labels = chosen.includes(label) ? chosen.filter((name) => name !== label) : [...chosen, label];
  follow({ ...NO_PICK, labels });
}

function widen(key) {
  if (!widened.delete(key)) widened.add(key);
  updateTables();
}

function drawTotals() {
  const parts = [plural(rows.length, "text")];
  const of = goldRows.length < rows.length ? ` of the ${goldRows.length} with expected labels` : "";
  if (goldRows.length) parts.push(`${percent(accuracy(goldRows))} right${of}`);
  if (goldRows.length > 1) parts.push(drawCurveLink());
  byId("totals").append(...joined(parts, " · "));
}

// Only the switches that some row passes.
function drawSwitches() {
  for (const [name, { title, passes }] of Object.entries(SWITCHES)) {
    const box = make("input", { id: name, type: "checkbox", autocomplete: "off" });
    box.addEventListener("change", () => change({ [name]: box.checked }));
    const control = make("label", {}, box, ` ${title}`, make("span", { id: `${name}-count` }));
    control.hidden = !rows.some(passes);
    byId("controls").append(control);
  }
}

// Beside the texts the whole overview is open. Above them, only its first part is, and for a few texts none.
function openOverview() {
  byId("confusions").hidden = byId("curve").hidden = byId("score-words").hidden = !goldRows.length;
  const parts = ["confusions", "labels", "curve"].map(byId).filter((part) => !part.hidden);
  byId("controls").hidden = byId("status").hidden = rows.length < 2;
  if (rows.length < 2) for (const part of parts) part.hidden = true;
  if (rows.length <= OPEN_TREES) return;
  byId("page").classList.add("many");
  const isBeside = getComputedStyle(byId("overview")).position === "sticky";
  for (const part of isBeside ? parts : parts.slice(0, 1)) part.open = true;
}

const updateCurve = setUpCurve();
const restore = () => show({ ...NO_FILTER, ...history.state });
setUpLabels(() => updateTables());
drawTotals();
byId("intro").hidden = !rows.some((row) => row.spans.length);
drawSwitches();
openOverview();
byId("search").addEventListener("input", ({ target }) => change({ search: target.value }));
byId("overview").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.pick) follow(button.ariaPressed === "true" ? NO_PICK : JSON.parse(button.dataset.pick));
  if (button?.dataset.toggle) toggle(button.dataset.toggle);
  if (button?.dataset.widen) widen(button.dataset.widen);
});
byId("clear").addEventListener("click", () => {
  change(NO_FILTER);
  byId("status").focus(); // the button has gone, and the keyboard goes on from here
});
byId("more").addEventListener("click", () => showMore().focus());
addEventListener("popstate", restore);
restore();
