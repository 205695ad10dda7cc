// List a theme's texts when it is opened. `theming/page.py` wrote the data.
const PAGE = 20;
const [texts, lists] = ["texts", "lists"].map((id) => JSON.parse(byId(id).textContent));

// The label's spans are marked, and `strongest` is the one that put the text in its theme.
function drawText(label, [place, strongest]) {
  const [text, spans, about] = texts[place];
  const characters = Array.from(text); // Python's offsets count code points
  const words = (from, to) => [characters.slice(from, to).join("")];
  const marked = (start, span) =>
    span === spans[strongest] ? make("mark", {}, ...words(start, span[1])) : make("span", { class: "weaker" }, ...words(start, span[1]));
  const parts = pieces(0, characters.length, spans.filter((span) => span[2] === label), words, marked);
  return make("li", { tabindex: -1 }, make("p", { dir: "auto" }, ...parts), make("span", { class: "about" }, about));
}

// Add the next texts to a theme's list, and return the first one's element.
function showMore(theme) {
  const { label, members } = lists[theme.dataset.list];
  const [list, more] = [theme.querySelector(".texts"), theme.querySelector(".more")];
  const added = members.slice(list.childElementCount, list.childElementCount + PAGE).map((member) => drawText(label, member));
  list.append(...added);
  more.hidden = list.childElementCount === members.length;
  more.textContent = `Show more (${members.length - list.childElementCount} left)`;
  return added[0];
}

for (const theme of document.querySelectorAll(".theme")) {
  theme.addEventListener("toggle", () => showMore(theme), { once: true });
  theme.querySelector(".more").addEventListener("click", () => showMore(theme).focus());
}

// A change leads to its theme, which may be folded away.
for (const link of document.querySelectorAll(".changes a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const target = byId(link.getAttribute("href").slice(1));
    for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    target.querySelector("summary").focus({ preventScroll: true });
    target.scrollIntoView();
  });
}
