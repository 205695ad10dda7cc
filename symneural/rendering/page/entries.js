// What the overview's tables are made of. An entry is a button that lists exactly the texts that it counts.
const TOP_PHRASES = 3;
const PHRASES_OF_CHOSEN = 12;
const LONGEST_PHRASE = 48; // characters

// `report.js` acts on `data-pick`. It also finds an entry again by it, after its table is drawn anew.
function entry(pick, filter, ...children) {
  const whole = { ...NO_PICK, ...pick };
  const pressed = Object.keys(NO_PICK).every((name) => same(whole[name], filter[name]));
  const attributes = { class: "link", tabindex: -1, "data-pick": JSON.stringify(whole), "aria-pressed": pressed };
  return make("button", attributes, ...children);
}

const chipStyle = (label) => `background:${colours.get(label)}`;
const chip = (label) => make("span", { class: "chip", style: chipStyle(label) }, isolated(label));

// The most frequent of the spans in which a core stands. If all are long, the core alone.
function wording(some, label, core) {
  const wordsOf = (row) => normalised(row.text.slice(...row.phrases.get(label).get(core)));
  const short = grouped(some, (row) => [wordsOf(row)].filter((words) => words.length <= LONGEST_PHRASE));
  return largestFirst(short)[0]?.[0] ?? core;
}

// The core is stressed where it starts a word, if it does anywhere.
function stressed(words, core) {
  const start = ` ${words}`.includes(` ${core}`) ? ` ${words}`.indexOf(` ${core}`) : words.indexOf(core);
  const bold = make("strong", {}, shortened(core, LONGEST_PHRASE));
  return make("bdi", {}, words.slice(0, start), bold, words.slice(start + core.length));
}

// The phrases that most often gave these rows the label. Each narrows `pick` to its texts. A phrase with several cores
// is shown once, for its most frequent one.
function phraseEntries(some, label, pick, filter, chosen) {
  const entries = new Map();
  for (const [phrase, having] of largestFirst(grouped(some, (row) => row.phrases.get(label).keys()))) {
    if (entries.size === (chosen ? PHRASES_OF_CHOSEN : TOP_PHRASES)) break;
    const words = wording(having, label, phrase);
    const tally = make("span", { class: "tally" }, ` (${having.length})`);
    if (!entries.has(words)) entries.set(words, entry({ ...pick, phrase }, filter, stressed(words, phrase), tally));
  }
  return [...entries.values()];
}

// A table that is one stop of the Tab key, and shows its first `limit` lines until `more` is pressed. The result
// fills it with a line for each item, and keeps the keyboard's place.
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
    body.replaceChildren(...items.slice(0, whole ? undefined : limit).map(drawLine));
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
