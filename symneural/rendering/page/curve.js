// Precision against the share of the texts that is answered, if the model answers those that it is surest of.
const PLOT = { left: 46, right: 380, top: 10, bottom: 140, width: 400, height: 178 };
const USUAL_PRECISION = 95; // percent, until the reader asks for another
const topScore = (row) => Math.max(0, ...row.labels.map(([, score]) => score));

// Each cut answers more texts than the one before. None can part texts of the same score.
function cutsOf(some) {
  const ranked = some.map((row) => [topScore(row), isRight(row)]).sort((one, other) => other[0] - one[0]);
  const found = [];
  let right = 0;
  ranked.forEach(([score, isCorrect], index) => {
    const count = index + 1;
    right += isCorrect;
    if (ranked[count]?.[0] !== score) found.push({ score, count, right, share: count / ranked.length, precision: right / count });
  });
  return found;
}

// The first cut that answers so many percent of the texts, and the last of whose answers so many percent are right.
const cutAnswering = (cuts, wanted) => cuts.find((cut) => 100 * cut.count >= wanted * cuts.at(-1).count);
const cutReaching = (cuts, wanted) => cuts.findLast((cut) => 100 * cut.right >= wanted * cut.count);

// What the model's own abstentions come to, or null if it has none.
function ownCut(some) {
  const answered = some.filter((row) => !row.abstain);
  if (!answered.length || answered.length === some.length) return null;
  return { count: answered.length, share: answered.length / some.length, precision: accuracy(answered) };
}

function drawCurve(all, chosen, own) {
  const cuts = Array.from({ length: 100 }, (_, index) => cutAnswering(all, index + 1));
  const lowest = Math.min(0.9, ...[...cuts, own, chosen].filter(Boolean).map((cut) => cut.precision));
  const floor = Math.floor(10 * lowest) / 10;
  const x = (share) => PLOT.left + share * (PLOT.right - PLOT.left);
  const y = (precision) => PLOT.bottom - ((precision - floor) / (1 - floor)) * (PLOT.bottom - PLOT.top);
  const levels = [floor, (floor + 1) / 2, 1].flatMap((level) => [
    make("path", { class: "grid", d: `M${PLOT.left} ${y(level)}H${PLOT.right}` }),
    make("text", { class: "level", x: PLOT.left - 6, y: y(level) }, percent(level)),
  ]);
  const shares = [0, 0.25, 0.5, 0.75, 1].map((share) => make("text", { x: x(share), y: PLOT.bottom + 13 }, percent(share)));
  const dot = (kind, cut, r) => make("circle", { class: kind, cx: x(cut.share), cy: y(cut.precision), r });
  return make(
    "svg",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": "Precision against the share answered" },
    ...levels,
    ...shares,
    make("text", { x: x(0.5), y: PLOT.bottom + 30 }, "share of the texts that the model answers"),
    make("path", { class: "line", d: `M${cuts.map((cut) => `${x(cut.share)} ${y(cut.precision)}`).join("L")}` }),
    own ? dot("own", own, 7) : "",
    chosen ? dot("chosen", chosen, 4) : "",
  );
}

function cutText(cut) {
  return `it answers ${percent(cut.share)} (${plural(cut.count, "text")}), and ${percent(cut.precision)} of those are right.`;
}

// The page's first line has the curve's main figure, which leads to it.
function drawCurveLink() {
  const share = cutReaching(cutsOf(goldRows), USUAL_PRECISION)?.share;
  const words = share ? `it can answer ${percent(share)} alone at ${USUAL_PRECISION}% precision` : "how much can it answer alone?";
  const link = make("button", { id: "to-curve", class: "link" }, words);
  link.addEventListener("click", () => {
    byId("curve").open = true;
    byId("curve").scrollIntoView({ block: "nearest" });
    byId("wanted").focus();
  });
  return link;
}

// A typed precision chooses the cut, or else the slider does. The result brings the curve up to date with a filter.
function setUpCurve() {
  const [wanted, answered] = [byId("wanted"), byId("answered")];
  let [cuts, own] = [[], null];
  function draw() {
    if (!cuts.length) return;
    const chosen = wanted.value ? cutReaching(cuts, wanted.valueAsNumber) : cutAnswering(cuts, answered.valueAsNumber);
    if (wanted.value && chosen) answered.value = Math.floor(100 * chosen.share);
    byId("plot").replaceChildren(drawCurve(cuts, chosen, own));
    byId("chosen-cut").textContent = chosen
      ? `With only its surest answers, ${cutText(chosen)} Each is at least ${Math.floor(100 * chosen.score)}% sure.`
      : `Not even its surest answers are ${wanted.value}% right.`;
    byId("own-cut").hidden = !own;
    byId("own-cut").textContent = own ? `Without the texts that need a look, ${cutText(own)}` : "";
  }
  wanted.value = USUAL_PRECISION;
  wanted.addEventListener("input", draw);
  answered.addEventListener("input", () => {
    wanted.value = "";
    draw();
  });
  return (filter, scope) => {
    const some = filter.mistakes ? [] : scope.filter((row) => row.gold);
    [cuts, own] = [cutsOf(some), ownCut(some)];
    byId("curve-body").hidden = !cuts.length;
    byId("no-curve").hidden = cuts.length > 0;
    byId("no-curve").textContent = filter.mistakes ? "Among mistakes alone there is no curve." : "None of these texts has an expected label.";
    draw();
  };
}
