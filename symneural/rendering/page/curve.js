// Precision against the share of the texts that is answered, if the model answers those that it is surest of.
const PLOT = { left: 46, right: 380, top: 10, bottom: 140, width: 400, height: 178 };
const topScore = (row) => Math.max(0, ...row.labels.map(([, score]) => score));

// For each whole percent, the first cut that answers as many. No cut can part texts of the same score.
function cutsOf(some) {
  const ranked = some.map((row) => [topScore(row), isRight(row)]).sort((one, other) => other[0] - one[0]);
  const found = [];
  let right = 0;
  ranked.forEach(([score, isCorrect], index) => {
    const count = index + 1;
    right += isCorrect;
    if (ranked[count]?.[0] === score) return;
    const cut = { score, count, share: count / ranked.length, precision: right / count };
    while ((found.length + 1) * ranked.length <= 100 * count) found.push(cut);
  });
  return found;
}

// What the model's own abstentions come to, or null if it has none.
function ownCut(some) {
  const answered = some.filter((row) => !row.abstain);
  if (!answered.length || answered.length === some.length) return null;
  return { count: answered.length, share: answered.length / some.length, precision: accuracy(answered) };
}

function drawCurve(cuts, chosen, own) {
  const lowest = Math.min(0.9, ...[...cuts, own ?? chosen].map((cut) => cut.precision));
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
    dot("chosen", chosen, 4),
  );
}

// The result brings the curve up to date with a filter.
function setUpCurve() {
  let [cuts, own] = [[], null];
  function draw() {
    byId("curve-body").hidden = !cuts.length;
    byId("no-curve").hidden = cuts.length > 0;
    if (!cuts.length) return;
    const chosen = cuts[byId("answered").value - 1];
    const outcome = (cut) =>
      `it answers ${percent(cut.share)} (${plural(cut.count, "text")}), and ${percent(cut.precision)} of those are right.`;
    const least = Math.floor(1000 * chosen.score) / 10; // many scores lie close to 100%
    byId("plot").replaceChildren(drawCurve(cuts, chosen, own));
    byId("chosen-cut").textContent = `If it must be ${least}% sure, ${outcome(chosen)}`;
    byId("own-cut").hidden = !own;
    byId("own-cut").textContent = own ? `Without the texts that need a look, ${outcome(own)}` : "";
  }
  byId("answered").addEventListener("input", draw);
  // Like the labels' scores, the curve is not narrowed to the mistakes.
  return (filter) => {
    const some = inScope({ ...filter, mistakes: false }).filter((row) => row.gold);
    [cuts, own] = [cutsOf(some), ownCut(some)];
    draw();
  };
}
