// Which labels the model takes for which, the most frequent pair first, and the phrases that misled it.
const FIRST_PAIRS = 4;
const fillConfusions = entryTable(byId("pairs"), byId("all-pairs"), FIRST_PAIRS);

// A pair in words, as in "bad taken for good". `name` renders a label.
function pairWords([wanted, given], name) {
  if (wanted !== null && given !== null) return [name(wanted), " taken for ", name(given)];
  return given === null ? [name(wanted), " missed"] : [name(given), " given but not expected"];
}

function pairLine(pair, some, filter) {
  const [, given] = pair;
  const heading = make("th", { scope: "row" }, ...pairWords(pair, chip));
  const count = make("td", { class: "count" }, entry({ pair }, filter, plural(some.length, "text")));
  const phrases = given === null ? [] : phraseEntries(some, given, { pair }, filter, same(pair, filter.pair));
  const because = phrases.length ? [make("span", { class: "hint" }, "because of "), ...phrases] : [];
  return make("tr", {}, heading, count, make("td", { class: "phrases" }, ...because));
}

// With labels chosen, only the pairs that have one of them.
function updateConfusions(filter, scope) {
  const isWanted = (pair) => !filter.labels.length || pair.some((label) => filter.labels.includes(label));
  const pairs = largestFirst(grouped(scope, (row) => row.confusions.filter(isWanted).map((pair) => JSON.stringify(pair))));
  fillConfusions(pairs, ([key, some]) => pairLine(JSON.parse(key), some, filter));
  byId("no-pairs").hidden = pairs.length > 0;
}
