"use strict";
// Texts and labels enter the page only as text nodes.

const PATIENCE_SECONDS = 30;
const LABELS_SHOWN = 12; // in the introduction, before the list is folded away
const ROWS_SHOWN = 3; // of phrases, and of labels that were not given
const TRIES_KEPT = 20;
const CLOSE = 0.2; // two outcomes whose probabilities differ by less are a close call
const LONG_TEXT = 400; // characters, over which the stretches between a text's marks are folded
const CONTEXT = 40; // characters that stay at each end of such a stretch
const STILL_SURE = Number(document.body.dataset.stillSure);
const COLOURS = document.body.dataset.colours.split(" ");
const FIELD_TITLES = {
  text: "Your text",
  text_pair: "Second text",
  tree: "Your text again, with brackets round its phrases",
  tree_pair: "The second text again, with brackets round its phrases",
};
const ABSTENTIONS = {
  unreadable: "The model cannot read this text. It may be in a language or script that the model does not know.",
  unfamiliar: "This text is unlike those that the model learned from.",
  unsure: "The model is not sure enough about this text.",
};
const PROBLEMS = {
  401: "That password is not right. Check it with the person who sent you the link.",
  413: "This text is too long for the server. Try a shorter part of it.",
  429: "The server is busy. Try again in a moment.",
  503: "The server is stopping or starting. Try again in a minute.",
};

const find = (selector) => document.querySelector(selector);
let model; // what GET /about said
let tries = []; // results, the latest first
let answered = false; // whether the first try is the answer to the latest request
let busy = false;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(`--${name}`, value);
  return node;
}

// --- One result

function percent(part) {
  if (part < 0.01) return "under 1%";
  return part > 0.99 ? "over 99%" : `${Math.round(100 * part)}%`;
}

function measure(what, part, figure, ...notes) {
  const bar = styled(element("span", "bar"), { part: `${100 * part}%` });
  return element("li", "measure", what, bar, element("span", "figure", figure), ...notes);
}

/** The first few rows, and the rest folded away. */
function shortList(rows) {
  const rest = rows.slice(ROWS_SHOWN);
  const folded = element("details", "", element("summary", "", `${rest.length} more`), element("ul", "", ...rest));
  return [element("ul", "", ...rows.slice(0, ROWS_SHOWN)), rest.length > 0 && folded];
}

/** The characters from `start` to `end`, with those of the cores stressed. */
function stressed(characters, start, end, cores = []) {
  const parts = [];
  for (const core of [...cores].sort((a, b) => a.start - b.start)) {
    const [from, to] = [Math.max(core.start, start), Math.min(core.end, end)];
    if (from >= to) continue;
    parts.push(characters.slice(start, from).join(""), element("strong", "", characters.slice(from, to).join("")));
    start = to;
  }
  return [...parts, characters.slice(start, end).join("")];
}

/** Unmarked words. The middle of a long stretch waits behind a button, so that the marks stay in sight. */
function folded(characters) {
  if (characters.length < 4 * CONTEXT) return [characters.join("")];
  const nearestGap = (at) => at + Math.max(0, characters.slice(at, at + CONTEXT / 2).indexOf(" "));
  const [from, to] = [nearestGap(CONTEXT), nearestGap(characters.length - CONTEXT)];
  const button = Object.assign(element("button", "fold", "…"), { title: "Show these words", ariaLabel: "Show the words left out" });
  button.addEventListener("click", () => button.replaceWith(characters.slice(from, to).join("")));
  return [characters.slice(0, from).join(""), button, characters.slice(to).join("")];
}

/** The text with its phrases marked. `spans` has the strongest first, which gives its colour where two overlap. */
function markedText(characters, spans, against, colours) {
  const cuts = [...new Set([0, characters.length, ...[...spans, ...against].flatMap((span) => [span.start, span.end])])];
  cuts.sort((a, b) => a - b);
  const parts = cuts.slice(1).flatMap((end, index) => {
    const start = cuts[index];
    const covers = (span) => span.start <= start && end <= span.end;
    const [over, objection] = [spans.filter(covers), against.find(covers)];
    if (over.length) {
      const mark = element("mark", "", ...stressed(characters, start, end, over.flatMap((span) => span.cores ?? [])));
      const ending = over.filter((span) => span.end === end).map((span) => span.label);
      if (colours.size > 1 && ending.length) mark.dataset.label = ending.join(", ");
      return styled(mark, { colour: colours.get(over[0].label), share: over[0].share ?? 1 });
    }
    if (objection) return element("span", "against", ...stressed(characters, start, end, objection.cores));
    const plain = characters.slice(start, end);
    return characters.length > LONG_TEXT ? folded(plain) : plain.join("");
  });
  return quotation(...parts);
}

function quotation(...parts) {
  return Object.assign(element("p", "text", ...parts), { dir: "auto" });
}

/** The phrases that have words, the strongest first. */
const strongestFirst = (spans = []) => spans.filter((span) => span.end > span.start).sort((a, b) => (b.share ?? 0) - (a.share ?? 0));

function phrase(characters, span) {
  return element("span", "", "“", element("bdi", "", ...stressed(characters, span.start, span.end, span.cores)), "”");
}

/** What a phrase does to a label with this score, in words that a visitor can check by deleting it. */
function effect(span, score) {
  const statement = `${percent(score)} likely, and ${percent(span.score_without)} without it.`;
  if (span.against != null) return `It speaks for ${span.label}; ${span.against} is ${statement}`;
  return span.score_without >= STILL_SURE ? `${statement} The other phrases would be enough.` : statement;
}

function phraseRows(characters, spans, score) {
  return shortList(spans.map((span) => {
    if (span.share == null) return element("li", "measure", phrase(characters, span));
    const note = span.score_without != null && element("p", "quiet", effect(span, score));
    return measure(phrase(characters, span), span.share, `${Math.round(100 * span.share)}%`, note);
  }));
}

function evidence({ label, score }, characters, spans, colour) {
  const weighed = spans.some((span) => span.share != null);
  const heading = element("h2", "", `Why ${label}?`, weighed && element("span", "quiet", " (each phrase's share)"));
  const reasons = spans.length ? phraseRows(characters, spans, score) : [element("p", "", "No clear evidence: no phrase stands out as the reason.")];
  return styled(element("div", "label evidence", heading, ...reasons), { colour });
}

function objections({ label, score }, characters, spans) {
  const heading = element("h2", "", `What speaks against ${label}?`, element("span", "quiet", " (each phrase's share)"));
  return spans.length > 0 && element("div", "label objections", heading, ...phraseRows(characters, spans, score));
}

/** One class is a close call beside the next. Among several labels, each is one beside its own absence. */
function closeCall({ labels, alternatives = [] }) {
  const doubts = model.multi_label
    ? [
        ...labels.filter(({ score }) => score < 0.5 + CLOSE / 2).map(({ label, score }) => `${label} is only ${percent(score)} likely`),
        ...alternatives.filter(({ score }) => score > 0.5 - CLOSE / 2).map(({ label, score }) => `${label} was not given, but is ${percent(score)} likely`),
      ]
    : alternatives.filter(({ score }) => labels[0].score - score < CLOSE).map(({ label, score }) => `${label} is nearly as likely, at ${percent(score)}`);
  return doubts.length > 0 && element("p", "notice close", element("strong", "", "A close call: "), `${doubts.slice(0, ROWS_SHOWN).join("; ")}.`);
}

function verdicts(result, colours) {
  if (!result.labels.length) return [element("p", "verdict", model.nothing_label ?? "None of the labels fits")];
  return result.labels.map(({ label, score }) => {
    const name = styled(element("span", "name", label), { colour: colours.get(label) });
    return element("p", "verdict", name, " ", element("span", "quiet", `${percent(score)} likely`));
  });
}

/** The phrases for and against a label that was not given. */
function whyNot(characters, { spans, against }) {
  const line = (start, some) => {
    const quote = (span) => [" ", phrase(characters, span), span.score_without != null && ` (${percent(span.score_without)} without it)`];
    return some.length > 0 && element("p", "quiet", start, ...some.slice(0, ROWS_SHOWN).flatMap(quote));
  };
  const reasons = line("For it:", strongestFirst(spans)) || element("p", "quiet", "No phrase speaks for it.");
  return [reasons, line("Against it:", strongestFirst(against))];
}

function otherLabels(alternatives, notes) {
  const rows = alternatives.map((other) => measure(element("span", "", other.label), other.score, percent(other.score), ...notes(other)));
  const heading = element("h2", "", "Labels not given", element("span", "quiet", " (how likely)"));
  return rows.length > 0 && element("div", "label others", heading, ...shortList(rows));
}

/** A label keeps its colour from try to try, if there are colours enough. Otherwise they go by rank. */
function coloursOf({ labels }) {
  const own = (label) => model.labels.length <= COLOURS.length && COLOURS[model.labels.indexOf(label)];
  return new Map(labels.map(({ label }, rank) => [label, own(label) || COLOURS[rank % COLOURS.length]]));
}

function resultCard(result) {
  const characters = [...result.text]; // the server counts code points
  const [spans, against] = [strongestFirst(result.spans), strongestFirst(result.against)];
  const colours = coloursOf(result);
  const pair = result.text_pair != null; // a model for pairs looks for no phrases
  const why = (given) => [
    evidence(given, characters, spans.filter((span) => span.label === given.label), colours.get(given.label)),
    objections(given, characters, against.filter((span) => span.against === given.label)),
  ];
  return element(
    "article",
    "result",
    result.abstain && element("p", "notice", element("strong", "", "A person should check this. "), ABSTENTIONS[result.abstain], " The answer below is only a guess."),
    element("div", "row", ...verdicts(result, colours)),
    closeCall(result),
    markedText(characters, spans, against, colours),
    pair && quotation(result.text_pair),
    result.truncated && element("p", "notice", "This text is very long, so the model read only its beginning."),
    spans.some((span) => span.cores?.length) && element("p", "quiet", "The underlined words matter most.", against.length > 0 && " Those in a dashed box speak against the answer."),
    ...(pair ? [] : result.labels.flatMap(why)),
    otherLabels(result.alternatives ?? [], (other) => (pair ? [] : whyNot(characters, other))),
  );
}

// --- The tries, which last as long as the browser's tab

function earlierTry(result) {
  const labels = result.labels.map(({ label }) => label).join(", ") || (model.nothing_label ?? "No label");
  const summary = element("summary", "", element("strong", "", labels, result.abstain && " (a guess)"), " · ", result.text.slice(0, 200));
  return element("details", "", summary, resultCard(result));
}

function showEarlierTries() {
  const earlier = tries.slice(answered ? 1 : 0);
  find("#tries").replaceChildren(...earlier.map(earlierTry));
  find("#earlier").hidden = !earlier.length;
}

function showAnswer(result) {
  answered = Boolean(result);
  if (result) keepTries([result, ...tries]);
  find("#answer").replaceChildren(...(result ? [resultCard(result)] : []));
  showEarlierTries();
}

const storageKey = () => JSON.stringify([location.pathname, model.title, model.labels]);

function keepTries(results) {
  tries = results.slice(0, TRIES_KEPT);
  try {
    sessionStorage.setItem(storageKey(), JSON.stringify(tries));
  } catch {} // storage is full or switched off, so they last until the page is left
}

function storedTries() {
  try {
    return JSON.parse(sessionStorage.getItem(storageKey())) ?? [];
  } catch {
    return [];
  }
}

// --- The server

/** The JSON of an answer. Any error has a message for the visitor. */
async function call(route, body) {
  const headers = { "Content-Type": "application/json" };
  const password = find("#token").value.trim();
  if (password) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(password))}`;
  const signal = AbortSignal.timeout(1000 * PATIENCE_SECONDS);
  let response, answer;
  try {
    response = await fetch(route, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
    answer = response.ok || response.status === 422 ? await response.json() : null;
  } catch {
    const what = signal.aborted ? `did not answer within ${PATIENCE_SECONDS} seconds` : "cannot be reached";
    throw new Error(`The server ${what}. Try again, or tell the person who sent you the link.`);
  }
  if (response.ok) return answer;
  if (response.status === 401) {
    find("#unlock").hidden = false;
    find("#token").select();
    throw new Error(password && PROBLEMS[401]);
  }
  if (response.status === 422) throw new Error(`The model cannot use what you typed. ${answer.error}`);
  throw new Error(PROBLEMS[response.status] ?? "Something went wrong on the server. Try again, or tell the person who sent you the link.");
}

function say({ status = "", problem = "" }) {
  find("#status").textContent = status;
  Object.assign(find("#problem"), { textContent: problem, hidden: !problem });
  if (problem) find("#problem").scrollIntoView({ block: "nearest" });
}

/** While the server reads, the form takes nothing. Its buttons are not `disabled`, which would lose the focus. */
function setBusy(value) {
  busy = value;
  find("#ask").ariaBusy = value;
  for (const box of document.querySelectorAll("textarea")) box.readOnly = value;
  for (const button of document.querySelectorAll("#ask button")) button.ariaDisabled = value;
}

/** What is typed next replaces the text, which can still be edited. On a touch screen, the focus would raise the keyboard. */
function offerNextText() {
  if (!matchMedia("(pointer: coarse)").matches) find("textarea").focus({ preventScroll: true });
  for (const box of document.querySelectorAll("textarea")) box.setSelectionRange(0, box.value.length);
}

async function classify() {
  if (busy) return;
  const inputs = Object.fromEntries(new FormData(find("#ask")));
  if (!inputs.text.trim()) return say({ problem: "Type a text first." });
  setBusy(true);
  say({ status: "Reading…" });
  try {
    showAnswer(await call("./", { inputs, parameters: { top_k: null } }));
    say({});
    offerNextText();
    find("#answer").scrollIntoView({ block: "nearest" });
  } catch (error) {
    showAnswer(null);
    say({ problem: error.message });
  } finally {
    setBusy(false);
  }
}

// --- The introduction and the form

function task() {
  const [count, pair] = [model.labels.length, model.fields.includes("text_pair")];
  const choice = model.multi_label ? `picks all that fit from ${count} labels` : `picks one of ${count} labels`;
  const gives = count === 1 ? "says whether its label fits" : choice;
  return pair ? `Type or paste two texts. The model ${gives}.` : `Type or paste a text. The model ${gives}, and marks the words that led it there.`;
}

function field(name) {
  const box = Object.assign(element("textarea"), { name, rows: 3, dir: "auto", required: true, enterKeyHint: "send" });
  if (name === "text") box.placeholder = `A text that could be labelled “${model.labels[0]}”, for example`;
  return element("label", "", FIELD_TITLES[name], box);
}

function exampleButton(text) {
  const button = Object.assign(element("button", "", text), { type: "button" });
  button.addEventListener("click", () => {
    if (busy) return;
    find("textarea").value = text;
    find("#ask").requestSubmit();
  });
  return button;
}

function introduce() {
  document.title = find("h1").textContent = model.title;
  Object.assign(find("#description"), { textContent: model.description, hidden: !model.description });
  Object.assign(find("#task"), { textContent: task(), hidden: false });
  Object.assign(find("#labels"), { open: model.labels.length <= LABELS_SHOWN, hidden: false });
  find("#labels summary").textContent = model.labels.length === 1 ? "Its label" : `Its ${model.labels.length} labels`;
  find("#labels ul").append(...model.labels.map((label) => element("li", "", label)));
  find("#fields").append(...model.fields.map(field));
  find("#examples").append(...model.examples.map(exampleButton));
  find("#examples").hidden = !model.examples.length;
  find("#ask").hidden = false;
  tries = storedTries();
  showEarlierTries();
}

async function start() {
  try {
    const about = await call("about");
    if (!model) {
      model = about;
      introduce();
    }
    find("#unlock").hidden = true;
    find("textarea").focus();
    say({});
  } catch (error) {
    say({ problem: error.message });
  }
}

for (const [form, action] of [[find("#unlock"), start], [find("#ask"), classify]]) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}
find("#fields").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  find("#ask").requestSubmit();
});
find("#forget").addEventListener("click", () => {
  keepTries(tries.slice(0, answered ? 1 : 0));
  showEarlierTries();
  offerNextText();
});
start();
