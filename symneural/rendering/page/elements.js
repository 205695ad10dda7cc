"use strict";
// Building elements. Users' text is only ever set as text nodes and attribute values, never parsed as markup.
const byId = (id) => document.getElementById(id);
const SVG_TAGS = ["svg", "g", "rect", "path", "text", "circle"];

function make(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Users' text within a line of ours, whose direction it must not change. A line may break after an underscore.
const isolated = (text, attributes = {}) =>
  make("bdi", attributes, ...text.split(/(?<=_)/).flatMap((part) => [part, make("wbr")]).slice(0, -1));
const joined = (parts, separator) => parts.flatMap((part, index) => (index ? [separator, part] : [part]));
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
// Only all is 100%.
const percent = (share) => (Number.isNaN(share) ? "–" : `${Math.min(Math.round(100 * share), share < 1 ? 99 : 100)}%`);
const quoted = (...words) => make("q", { dir: "auto" }, ...words);

function shortened(text, length) {
  const characters = Array.from(text);
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

// The parts of a text from `from` to `to`: `wrap` renders each of the ranges, and `plain` what lies between.
function pieces(from, to, ranges, plain, wrap) {
  const parts = [];
  for (const range of ranges) {
    const start = Math.max(range[0], from);
    parts.push(...plain(from, start), wrap(start, range));
    from = Math.max(from, range[1]);
  }
  return [...parts, ...plain(from, to)];
}

// Make the focusable elements in `container` one stop of the Tab key, the `first` until another has had the focus.
// `next(element, key)` says where a key leads. The result moves the stop without moving the focus.
function oneTabStop(container, first, next) {
  let current = first;
  function moveStop(element) {
    current?.setAttribute("tabindex", -1);
    current = element;
    current?.setAttribute("tabindex", 0);
  }
  container.addEventListener("focusin", ({ target }) => target.hasAttribute("tabindex") && moveStop(target));
  container.addEventListener("keydown", (event) => {
    if (event.altKey || event.metaKey || !/^(Arrow|Home$|End$)/.test(event.key)) return;
    event.preventDefault();
    next(event.target, event.key)?.focus();
  });
  moveStop(first);
  return moveStop;
}
