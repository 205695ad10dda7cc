// One text of the list: its spans, its labels and what it is known by.
const LONGEST_CELL = 80; // characters of another column
const OPEN_TREES = 3; // a page with no more texts than this opens their trees
const hiddenColumns = goldColumns();

const has = (span, field) => span[field] !== undefined;
const withoutIt = (span) => `${percent(span.score_without)} without it`;
const othersSuffice = (span) => !has(span, "against") && span.score_without >= settings.stillSure;

// What a phrase does to a given label, as in "share 67%; 91% sure, and 45% without it".
function effectText(row, span) {
  const parts = [`share ${percent(span.share)}`];
  const [, score] = row.labels.find(([label]) => label === (span.against ?? span.label));
  if (has(span, "score_without")) parts.push(`${percent(score)} sure, and ${withoutIt(span)}`);
  if (has(span, "against")) parts.push(`it speaks for ${span.label}`);
  if (othersSuffice(span)) parts.push("the other phrases would be enough");
  if (has(span, "rule")) parts.push(`by rule ${span.rule}`);
  return parts.join("; ");
}

// What follows a span's words: the label's name, a bar as long as its share, and the score without it. Copying the
// text leaves them out.
function spanTag(row, span) {
  const named = row.labels.length > 1 || span === row.spans[0];
  const tag = make("span", { class: "tag", "data-name": has(span, "against") ? `against ${span.against}` : named ? span.label : "" });
  if (has(span, "share")) {
    tag.append(make("span", { class: "share", role: "img", title: effectText(row, span), style: `--share:${percent(span.share)}` }));
  }
  if (has(span, "score_without")) tag.dataset.effect = othersSuffice(span) ? "the others are enough" : withoutIt(span);
  return tag;
}

// The places to mark, in order, each with its spans: a phrase may be a span of several labels.
function markedPlaces(row) {
  const byPlace = grouped([...row.spans, ...row.against], (span) => [String(span.place)]);
  return Array.from(byPlace.values(), (spans) => [...spans[0].place, spans]).sort((one, other) => one[0] - other[0]);
}

// A phrase of several labels has a band of each one's colour.
function background(row, spans) {
  const bands = spans.map(({ label }, index) => `${colourIn(row, label)} 0 ${(100 * (index + 1)) / spans.length}%`);
  return `background:${spans.length > 1 ? `linear-gradient(${bands})` : colourIn(row, spans[0].label)}`;
}

function highlighted(row, pattern) {
  const matches = pattern ? Array.from(row.text.matchAll(pattern), (m) => [m.index, m.index + m[0].length]) : [];
  const slice = (from, to) => row.text.slice(from, to);
  function searched(from, to) {
    const inside = matches.map(([start, end]) => [Math.max(start, from), Math.min(end, to)]).filter(([a, b]) => a < b);
    const found = (start, [, end]) => make("b", { class: "match" }, slice(start, end));
    return pieces(from, to, inside, (start, end) => [slice(start, end)], found);
  }
  return pieces(0, row.text.length, markedPlaces(row), searched, (start, [first, end, spans]) => {
    // Spans of the baseline heads may lie inside the one before. Such a span repeats its words.
    const repeated = start > first ? ` (${slice(first, end)})` : "";
    const inner = spans.flatMap((span) => span.stressed).filter((core) => core[1] > start).sort((one, other) => one[0] - other[0]);
    const words = pieces(start, end, inner, searched, (from, [, to]) => make("strong", {}, ...searched(from, to)));
    const reasons = spans.filter((span) => !has(span, "against"));
    const mark = reasons.length
      ? make("mark", { "data-label": reasons[0].label, style: background(row, reasons) })
      : make("span", { class: "against" });
    mark.append(repeated, ...words, ...spans.map((span) => spanTag(row, span)));
    return mark;
  });
}

function labelNotes(row) {
  const list = (kind, names) => {
    const parts = names.length ? joined(names, ", ") : [isolated(settings.nothing ?? "no label")];
    return make("span", { class: kind }, `${kind}: `, ...parts);
  };
  const name = (label) => isolated(label, { class: row.mistaken.includes(label) ? "differs" : "name" });
  const given = row.labels.map(([label, score]) => {
    const remark = row.unexplained.includes(label) ? make("em", {}, ", no clear evidence") : "";
    return make("span", {}, name(label), ` (${percent(score)} sure`, remark, ")");
  });
  if (!row.gold) return [list("predicted", given)];
  const verdict = row.mistaken.length ? make("span", { class: "wrong" }, "✗ mistake") : make("span", {}, "✓ right");
  return [verdict, list("predicted", given), list("expected", row.gold.map(name))];
}

function otherNotes(row) {
  const notes = row.flips.map(([start, end, from, to]) => {
    const words = quoted(row.text.slice(start, end));
    return make("span", {}, words, " flips ", isolated(from), " to ", isolated(to));
  });
  if (row.truncated) notes.push(make("span", { class: "warning" }, "too long: only the start was read"));
  for (const [name, value] of row.columns) {
    if (row.gold && hiddenColumns.has(name)) continue;
    notes.push(make("span", { class: "column" }, isolated(name), ": ", isolated(shortened(value, LONGEST_CELL))));
  }
  return notes;
}

function drawAlternative(row, { label, score, spans, against }) {
  const quote = (span) => [quoted(row.text.slice(...span.place)), has(span, "score_without") ? ` (${withoutIt(span)})` : ""];
  const list = (start, some) => (some.length ? [start, ...joined(some.map(quote), ", ").flat()] : []);
  const name = isolated(`${label} ${percent(score)}`);
  const gold = row.missed.includes(label) ? " (expected)" : "";
  return make("p", { class: "alternative" }, "not given: ", name, gold, ...list(", from ", spans), ...list("; against it: ", against));
}

// Every phrase that the model read, with its evidence and what it does to the labels.
function phraseFold(row) {
  const lines = row.read.map(([start, end, evidence]) => {
    const figures = evidence.map(([label, value]) => isolated(`${label} ${value > 0 ? "+" : ""}${value.toFixed(1)}`));
    const effects = [...row.spans, ...row.against].filter(({ place }) => start <= place[0] && place[0] < end).map((span) => {
      const side = has(span, "against") ? "against " : "for ";
      return make("div", {}, side, isolated(span.against ?? span.label), `: ${effectText(row, span)}`);
    });
    return make("li", {}, quoted(row.text.slice(start, end)), " evidence: ", ...joined(figures, ", "), ...effects);
  });
  return make("details", { class: "read" }, make("summary", {}, `Phrases (${lines.length})`), make("ul", {}, ...lines));
}

// A click selects a whole command.
function commandFold(row) {
  const lines = row.commands.map((command) => make("code", { dir: "ltr" }, command));
  const hint = make("p", {}, "Add --data FILE --dry_run to see first what else would change.");
  const summary = make("summary", {}, row.gold ? "Mend with a rule" : "Wrong? Mend with a rule");
  return make("details", { class: "commands" }, summary, ...lines, hint);
}

function treeFold(row) {
  const summary = make("summary", {}, "Label tree");
  const fold = make("details", { class: "tree-fold" }, summary);
  let asked = false; // a tree that opens by itself must not scroll the page
  summary.addEventListener("click", () => (asked = true));
  fold.addEventListener("toggle", () => {
    if (!fold.open) return;
    row.drawing ??= drawTree(row);
    fold.append(row.drawing.element);
    row.drawing.reveal();
    if (asked) fold.scrollIntoView({ block: "nearest" });
  });
  fold.open = rows.length <= OPEN_TREES;
  return fold;
}

function newArticle(row) {
  const notes = make("div", { class: "notes" }, ...labelNotes(row), ...otherNotes(row));
  const article = make("article", { tabindex: -1 }, make("p", { class: "text", dir: "auto" }), notes);
  if (row.abstain) article.append(make("p", { class: "abstains" }, `Needs a look: ${row.abstain}.`));
  const others = (needed) =>
    row.alternatives.filter((other) => other.needed === needed).map((other) => drawAlternative(row, other));
  article.append(...others(true));
  if (row.novelty !== null) {
    article.append(make("p", { class: "novelty" }, `more unusual than ${percent(row.novelty)} of the training texts`));
  }
  const folded = others(false);
  if (folded.length) article.append(make("details", {}, make("summary", {}, `Other labels (${folded.length})`), ...folded));
  if (row.read.length) article.append(phraseFold(row));
  if (row.commands.length) article.append(commandFold(row));
  if (row.tree.length) article.append(treeFold(row));
  return article;
}

// A row keeps its element, so that what the reader opened stays open when the filter changes.
function drawRow(row, pattern) {
  row.article ??= newArticle(row);
  row.article.firstChild.replaceChildren(...highlighted(row, pattern));
  return row.article;
}
