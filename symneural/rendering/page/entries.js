// What the overview's tables are made of. An entry is a button that lists exactly the texts that it counts.
// Pressing one changes no line's size or place.
const TOP_PHRASES = 3;
const MORE_PHRASES = 12;
const LONGEST_PHRASE = 48; // characters
const widened = new Set(); // the picks whose lists of phrases show more

// `report.js` acts on `data-pick`. It also finds an entry again by it, after its table is drawn anew.
function entry(pick, filter, ...children) {
  const whole = { ...NO_PICK, ...pick };
  const pressed = Object.keys(NO_PICK).every((name) => same(whole[name], filter[name]));
  const attributes = { class: "link", tabindex: -1, "data-pick": JSON.stringify(whole), "aria-pressed": pressed };
  return make("button", attributes, ...children);
}

const chipStyle = (colour) => `background:${colour}`;
const chip = (label, colour) => make("span", { class: "chip", style: chipStyle(colour) }, isolated(label));

// Whether "Find a label" finds this one.
function isSought(label) {
  const spaced = (name) => normalised(name.replace(/[_-]/g, " "));
  return spaced(label ?? "").includes(spaced(byId("label-search").value));
}

// The most frequent of a group's short spans, if that is not just its name.
function example(some, label, name) {
  const wordsOf = (row) => normalised(row.text.slice(...row.phrases.get(label).get(name)));
  const short = grouped(some, (row) => [wordsOf(row)].filter((words) => words.length <= LONGEST_PHRASE));
  const words = largestFirst(short)[0]?.[0] ?? name;
  return words === name ? "" : make("span", { class: "hint" }, " as in ", quoted(words));
}

// The groups of phrases that most often gave these rows the label, each with an example. Each narrows `pick` to its texts.
function phraseEntries(some, label, pick, filter) {
  const found = largestFirst(grouped(some, (row) => row.phrases.get(label).keys()));
  const key = JSON.stringify(pick);
  const entries = found.slice(0, widened.has(key) ? MORE_PHRASES : TOP_PHRASES).map(([phrase, having]) => {
    const words = make("strong", {}, isolated(shortened(phrase, LONGEST_PHRASE)));
    const button = entry({ ...pick, phrase }, filter, words, make("span", { class: "tally" }, ` (${having.length})`));
    return make("span", { class: "phrase" }, button, example(having, label, phrase));
  });
  const more = make("button", { class: "link", tabindex: -1, "data-widen": key }, widened.has(key) ? "fewer" : "more");
  return found.length > TOP_PHRASES ? [...entries, more] : entries;
}

// A table that is one stop of the Tab key, and shows its first `limit` lines until `more` is pressed. The result
// fills it with a line for each item, and keeps the keyboard's place. An item that is `chosen` is never folded away.
function entryTable(table, more, limit) {
  const buttonsOf = (element) => [...element.querySelectorAll("button")];
  const moveStop = oneTabStop(table.tBodies[0], null, (button, key) => {
    const grid = Array.from(table.tBodies[0].rows, buttonsOf);
    const y = grid.findIndex((buttons) => buttons.includes(button));
    const x = grid[y].indexOf(button);
    const inLine = (buttons) => buttons?.[x] ?? buttons?.at(-1);
    const moves = {
      ArrowUp: inLine(grid[y - 1]),
      ArrowDown: inLine(grid[y + 1]),
      ArrowLeft: grid[y][x - 1],
      ArrowRight: grid[y][x + 1],
      Home: grid[0][0],
      End: grid.at(-1)[0],
    };
    return moves[key];
  });
  let [items, drawLine, whole] = [[], null, false];
  function draw() {
    const body = table.tBodies[0];
    const [stop, focused] = [body.querySelector('[tabindex="0"]'), body.contains(document.activeElement)];
    body.replaceChildren(...items.filter((item, index) => whole || index < limit || item.chosen).map(drawLine));
    const again = buttonsOf(body).find((button) => stop && same({ ...button.dataset }, { ...stop.dataset }));
    moveStop(again ?? buttonsOf(body)[0]);
    if (focused) again?.focus({ preventScroll: true });
    table.hidden = !items.length;
    more.hidden = items.length <= limit;
    more.textContent = whole ? "Show fewer" : `Show all ${items.length}`;
  }
  more.addEventListener("click", () => {
    whole = !whole;
    draw();
    (whole ? table.tBodies[0].rows[limit].querySelector("button") : more).focus();
    document.activeElement.scrollIntoView({ block: "nearest" });
  });
  return (...content) => {
    [items, drawLine] = content;
    draw();
  };
}
