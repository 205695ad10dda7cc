// One text of the list: its spans, its labels and what it is known by.
const LONGEST_CELL = 80; // characters of another column
const OPEN_TREES = 3; // a page with no more texts than this opens their trees
const hiddenColumns = goldColumns();

// What follows a span's words: the label's name, and a bar as long as its share. Copying the text leaves both out.
function spanTag(name, share) {
  const tag = make("span", { class: "tag", "data-name": name });
  if (share !== null) {
    const title = `${percent(share)} of the evidence`;
    tag.append(make("span", { class: "share", role: "img", title, style: `--share:${percent(share)}` }));
  }
  return tag;
}

function highlighted(row, pattern) {
  const matches = pattern ? Array.from(row.text.matchAll(pattern), (m) => [m.index, m.index + m[0].length]) : [];
  const slice = (from, to) => row.text.slice(from, to);
  function searched(from, to) {
    const inside = matches.map(([start, end]) => [Math.max(start, from), Math.min(end, to)]).filter(([a, b]) => a < b);
    const found = (start, [, end]) => make("b", { class: "match" }, slice(start, end));
    return pieces(from, to, inside, (start, end) => [slice(start, end)], found);
  }
  return pieces(0, row.text.length, row.spans, searched, (start, span) => {
    const [first, end, label, cores, share] = span;
    // Spans of the baseline heads may lie inside the one before. Such a span repeats its words.
    const repeated = start > first ? ` (${slice(first, end)})` : "";
    const inner = cores.filter((core) => core[1] > start);
    const words = pieces(start, end, inner, searched, (from, [, to]) => make("strong", {}, ...searched(from, to)));
    const named = row.labels.length > 1 || span === row.spans[0];
    const attributes = { "data-label": label, style: `background:${colourIn(row, label)}` };
    return make("mark", attributes, repeated, ...words, spanTag(named ? label : "", share));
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

function drawAlternative(row, { label, score, spans }) {
  const words = spans.map(([start, end]) => quoted(row.text.slice(start, end)));
  const name = isolated(`${label} ${percent(score)}`);
  const gold = row.missed.includes(label) ? " (expected)" : "";
  return make("p", { class: "alternative" }, "not given: ", name, gold, words.length ? ", from " : "", ...joined(words, ", "));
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
  if (row.tree.length) article.append(treeFold(row));
  return article;
}

// A row keeps its element, so that what the reader opened stays open when the filter changes.
function drawRow(row, pattern) {
  row.article ??= newArticle(row);
  row.article.firstChild.replaceChildren(...highlighted(row, pattern));
  return row.article;
}
