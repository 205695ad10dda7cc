// Which rows a filter selects. The list and every count on the page come from these functions, so they agree.
// A filter has a scope, which the controls set and the overview follows, and a pick, which the overview sets.
const SWITCHES = {
  mistakes: { title: "Mistakes only", passes: (row) => row.mistaken.length },
  abstaining: { title: "Needs a look", passes: (row) => row.abstain },
  unexplained: { title: "No clear evidence", passes: (row) => row.unexplained.length },
  unlabelled: { title: "No label", passes: (row) => !row.predicted.length },
};
// `view` names the list of each row in which one of `labels` must be. `pair` is a confusion, which with
// `bothWays` may also be the other way round. `phrase` names a group of phrases.
const NO_PICK = { labels: [], view: "all", pair: null, bothWays: false, phrase: "" };
const NO_FILTER = { search: "", ...Object.fromEntries(Object.keys(SWITCHES).map((name) => [name, false])), ...NO_PICK };
const QUOTES = /["“”„]/g;
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

// What the search finds, whatever the case, the spaces and the shape of quotation marks. It is null for no search.
function searchPattern(search) {
  const words = search.trim().split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = words.join("\\s+").replace(APOSTROPHES, APOSTROPHES.source).replace(QUOTES, QUOTES.source);
  return pattern ? new RegExp(pattern, "giu") : null;
}

function inScope(filter) {
  const pattern = searchPattern(filter.search);
  const switches = Object.keys(SWITCHES).filter((name) => filter[name]);
  return rows.filter(
    (row) => switches.every((name) => SWITCHES[name].passes(row)) && (!pattern || row.text.search(pattern) >= 0),
  );
}

// The labels under which a row is listed. Among mistakes, those are the labels that the mistake is about.
function listedUnder(row, view, { mistakes }) {
  return mistakes ? row[view].filter((label) => row.mistaken.includes(label)) : row[view];
}

function isPicked(row, filter) {
  const hasPhrase = (label) => !filter.phrase || row.phrases.get(label)?.has(filter.phrase);
  const isPair = (pair) => same(pair, filter.pair) || (filter.bothWays && same([pair[1], pair[0]], filter.pair));
  if (filter.pair) return row.confusions.some(isPair) && hasPhrase(filter.pair[1]);
  const isChosen = (label) => filter.labels.includes(label) && hasPhrase(label);
  return !filter.labels.length || listedUnder(row, filter.view, filter).some(isChosen);
}

const selected = (filter) => inScope(filter).filter((row) => isPicked(row, filter));

// A map from each key to the rows that have it.
function grouped(some, keysOf) {
  const groups = new Map();
  for (const row of some) {
    for (const key of keysOf(row)) (groups.get(key) ?? groups.set(key, []).get(key)).push(row);
  }
  return groups;
}

const largestFirst = (groups) => [...groups].sort((one, other) => other[1].length - one[1].length);
