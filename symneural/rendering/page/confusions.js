// Which labels the model takes for which, the most frequent pair first, and the phrases that misled it.
const FIRST_PAIRS = 4;
const fillConfusions = entryTable(byId("pairs"), byId("all-pairs"), FIRST_PAIRS);
const asKey = (pair) => JSON.stringify(pair);
const pairKey = (pair) => asKey(pair.includes(null) ? pair : [...pair].sort()); // the same in both directions

// A pair in words, as in "bad taken for good". `name` renders a label.
function pairWords({ pair: [wanted, given], bothWays }, name) {
  if (bothWays) return [name(wanted), " and ", name(given), " taken for each other"];
  if (wanted !== null && given !== null) return [name(wanted), " taken for ", name(given)];
  return given === null ? [name(wanted), " missed"] : [name(given), " given but not expected"];
}

// With many labels, two may have the same usual colour. The first then takes another.
function pairChip([first, second], label) {
  const taken = label === first && colours.get(second);
  return chip(label, [colours.get(label), ...colours.values()].find((colour) => colour !== taken));
}

function becauseOf(pair, some, filter) {
  const phrases = pair[1] === null ? [] : phraseEntries(some, pair[1], { pair }, filter);
  return phrases.length ? [make("span", { class: "hint" }, "because of "), ...phrases] : [];
}

// Two labels that are taken for each other have one line, with their sum and then each direction.
function pairLine({ key, some }, filter) {
  const ways = largestFirst(grouped(some, (row) => row.confusions.filter((pair) => pairKey(pair) === key).map(asKey)));
  const bothWays = ways.length > 1;
  const pick = { pair: JSON.parse(bothWays ? key : (ways[0]?.[0] ?? asKey(filter.pair))), bothWays };
  const heading = make("th", { scope: "row" }, ...pairWords(pick, (label) => pairChip(pick.pair, label)));
  const count = make("td", { class: "count" }, entry(pick, filter, plural(some.length, "text")));
  const cells = ways.map(([way, having]) => {
    const pair = JSON.parse(way);
    const own = entry({ pair }, filter, ...pairWords({ pair }, isolated), ` (${having.length})`);
    return make("td", { class: "phrases" }, ...(bothWays ? [own, " "] : []), ...becauseOf(pair, having, filter));
  });
  return make("tr", {}, heading, count, ...cells);
}

// The pair that is pressed stays, even if the search leaves it no text.
function updateConfusions(filter, scope) {
  const groups = grouped(scope, (row) => row.confusions.filter((pair) => pair.some(isSought)).map(pairKey));
  const pressed = filter.pair && pairKey(filter.pair);
  if (pressed && !groups.has(pressed)) {
    groups.set(pressed, scope.filter((row) => row.confusions.map(pairKey).includes(pressed)));
  }
  const lines = largestFirst(groups).map(([key, some]) => ({ key, some, chosen: key === pressed }));
  fillConfusions(lines, (line) => pairLine(line, filter));
  byId("no-pairs").hidden = lines.length > 0;
}
