// A row's label tree: words on the bottom line, a box for each node, and the probabilities of the current box.
const BOX = { characters: 20, line: 14, padding: 6, gap: 10 }; // `characters` on one line of a name; the rest in pixels
const WORD_LINE = 26;
const LONGEST_NODE = 80; // characters of a node's words beside its probabilities

const ruler = document.createElement("canvas").getContext("2d");
function measure(text, font) {
  ruler.font = `${font} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

// An outcome is a label's name, or the words for a step in a list.
const isLabel = (outcome) => typeof outcome === "string";
const outcomeName = (outcome) => (isLabel(outcome) ? outcome : outcome[0]);

// A long name takes several lines and is never cut short, as names often differ only at their ends.
function wrapped(name) {
  const lines = [""];
  for (const [piece] of name.matchAll(new RegExp(`[^\\s_/.:-]{1,${BOX.characters}}[\\s_/.:-]?|.`, "gsu"))) {
    if (lines.at(-1) && lines.at(-1).length + piece.length > BOX.characters) lines.push("");
    lines[lines.length - 1] += piece;
  }
  return lines;
}

function treeNodes(row) {
  const nodes = row.tree.map(([start, end, outcome, parent, visited, odds]) => {
    const stop = Boolean(visited) && isLabel(outcome);
    const colour = stop && colourIn(row, outcome);
    const lines = wrapped(outcomeName(outcome));
    const width = Math.max(...lines.map((line) => measure(line, stop ? "700 12px" : "12px"))) + 2 * BOX.padding;
    const height = lines.length * BOX.line + BOX.padding;
    const words = row.text.slice(start, end);
    return { words, outcome, parent, visited, odds, stop, colour, lines, width, height, children: [] };
  });
  for (const node of nodes) {
    node.parent = nodes[node.parent];
    node.parent?.children.push(node);
  }
  return nodes;
}

// Give each node its centre, `x` and `y`. Each subtree has a strip of its own that is wide enough for all its boxes,
// and a node lies a level above its children, so no two boxes overlap. Nodes come before their children.
function layOut(nodes) {
  const upwards = [...nodes].reverse();
  const partsRoom = (node) => node.children.reduce((sum, child) => sum + child.room, 0);
  const levelHeights = [];
  for (const node of upwards) {
    const below = node.children.length ? partsRoom(node) : measure(node.words, "15px") + BOX.gap;
    node.room = Math.max(below, node.width + BOX.gap);
    node.level = 1 + Math.max(-1, ...node.children.map((child) => child.level));
    levelHeights[node.level] = Math.max(levelHeights[node.level] ?? 0, node.height + BOX.gap);
  }
  nodes[0].left = 0;
  for (const node of nodes) {
    let left = node.left + (node.room - partsRoom(node)) / 2;
    for (const child of node.children) {
      child.left = left;
      left += child.room;
    }
  }
  const centres = [];
  let bottom = 0;
  for (let level = nodes[0].level; level >= 0; level--) {
    centres[level] = bottom + levelHeights[level] / 2;
    bottom += levelHeights[level];
  }
  for (const node of upwards) {
    const wanted = node.children.length ? (node.children[0].x + node.children.at(-1).x) / 2 : node.left + node.room / 2;
    const margin = (node.width + BOX.gap) / 2;
    node.x = Math.min(Math.max(wanted, node.left + margin), node.left + node.room - margin);
    node.y = centres[node.level];
  }
  return { width: nodes[0].room, bottom };
}

const oddsText = ([outcome, probability]) => `${outcomeName(outcome)} ${probability.toFixed(3)}`;

function drawBox(node) {
  const { x, y, width, height, lines } = node;
  const style = node.stop ? `fill:${node.colour}` : "";
  const kind = node.stop ? "stop" : node.visited ? "" : "unvisited";
  return make(
    "g",
    { class: kind, tabindex: -1, role: "button", "aria-label": `${node.words}: ${node.odds.map(oddsText).join(", ")}` },
    make("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 5, style }),
    ...lines.map((line, index) => make("text", { x, y: y + (index - (lines.length - 1) / 2) * BOX.line }, line)),
  );
}

function describe(node) {
  const isShown = ([outcome]) => JSON.stringify(outcome) === JSON.stringify(node.outcome);
  const odds = node.odds.map((entry) => isolated(oddsText(entry), { class: isShown(entry) ? "shown" : "" }));
  let remark = "";
  if (!node.visited) remark = "Not used: the model stopped higher up.";
  else if (!isShown(node.odds[0])) remark = "Not the likeliest here, but the best fit for the whole text.";
  return [quoted(shortened(node.words, LONGEST_NODE)), ...odds, make("span", { class: "hint" }, remark)];
}

// The tree's element, and a function that scrolls its current node into view. That is a labelled one at first.
function drawTree(row) {
  const nodes = treeNodes(row);
  const { width, bottom } = layOut(nodes);
  const height = bottom + WORD_LINE;
  const svg = make("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Label tree" });
  const view = make("div", { class: "tree" }, svg);
  const panel = make("div", { class: "odds" });
  let current = nodes.find((node) => node.stop) ?? nodes[0];
  function choose(node) {
    current.box.classList.remove("current");
    current = node;
    node.box.classList.add("current");
    panel.replaceChildren(...describe(node));
  }
  for (const child of nodes.slice(1)) {
    const d = `M${child.parent.x} ${child.parent.y}H${child.x}V${child.y}`;
    svg.append(make("path", { d, class: child.visited ? "" : "unvisited" }));
  }
  for (const node of nodes) {
    node.box = svg.appendChild(drawBox(node));
    for (const event of ["click", "mousemove"]) node.box.addEventListener(event, () => choose(node));
    if (!node.children.length) svg.append(make("text", { class: "word", x: node.x, y: bottom + 9 }, node.words));
  }
  // Chromium makes an SVG element that listens for focus a stop of the Tab key, so the listeners are on `view`.
  const nodeOf = (box) => nodes.find((node) => node.box === box);
  view.addEventListener("focusin", ({ target }) => choose(nodeOf(target) ?? current));
  const acrossPage = [...nodes].sort((one, other) => one.x - other.x);
  oneTabStop(view, current.box, (box, key) => {
    const node = nodeOf(box) ?? current;
    const place = acrossPage.indexOf(node);
    const moves = {
      ArrowUp: node.parent,
      ArrowDown: node.children[0],
      ArrowLeft: acrossPage[place - 1],
      ArrowRight: acrossPage[place + 1],
      Home: acrossPage[0],
      End: acrossPage.at(-1),
    };
    return moves[key]?.box;
  });
  choose(current);
  return {
    element: make("div", {}, view, panel),
    reveal: () => view.scrollTo(current.x - view.clientWidth / 2, current.y - view.clientHeight / 2),
  };
}
