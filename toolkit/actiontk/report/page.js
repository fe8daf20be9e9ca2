
// Sorting, filtering, and choosing a run, a stream or a curve. The class "inactive" hides only on the screen.

function startTable(section) {
  const body = section.querySelector("tbody");
  const headings = [...section.querySelectorAll("thead th")];
  const number = (text) => parseFloat(text.replaceAll(",", "").replace("−", "-")) || 0;
  for (const heading of headings) {
    heading.querySelector("button").onclick = () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      const compare = (a, b) => (heading.cellIndex ? number(a) - number(b) : a.localeCompare(b, "en", { numeric: true }));
      const text = (row) => row.cells[heading.cellIndex].textContent;
      body.append(...[...body.rows].sort((a, b) => sign * compare(text(a), text(b))));
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    };
  }
  section.querySelector("input").oninput = ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    for (const row of body.rows) {
      row.classList.toggle("inactive", !row.cells[0].textContent.toLowerCase().includes(wanted));
    }
    const anyLeft = body.querySelector("tr:not(.inactive)");
    section.querySelector(".empty").textContent = anyLeft ? "" : `No class has “${target.value}” in its name.`;
  };
}

// Bring out the lines of one name in a card's charts. Return the first of them.
function highlight(card, name, selector = "polyline") {
  for (const line of card.querySelectorAll(selector)) line.classList.toggle("chosen", line.textContent === name);
  return card.querySelector(".chosen");
}

function startCurves(view) {
  const card = view.querySelector(".precision-recall");
  const select = card.querySelector("select");
  select.onchange = () => {
    const option = select.selectedOptions[0];
    highlight(card, select.selectedIndex ? option.textContent : null, "polyline:not(.strong)");
    card.querySelector("[role=status]").textContent = option.dataset.figures ?? "";
  };
  view.querySelectorAll(".classes button[data-curve]").forEach((button) => {
    button.onclick = () => {
      select.selectedIndex = button.dataset.curve;
      select.onchange();
      select.focus({ preventScroll: true });
      card.scrollIntoView({ block: "nearest" });
    };
  });
}

function startChooser(chooser) {
  const article = chooser.closest("article");
  chooser.onchange = () => {
    const { value, dataset } = chooser.querySelector("input:checked");
    for (const part of article.querySelectorAll("[data-view]")) {
      if (part.matches("tr")) part.classList.toggle("current", part.dataset.view === value);
      else part.classList.toggle("inactive", part.dataset.view !== value);
    }
    highlight(article.querySelector(".training"), dataset.stream);
  };
  chooser.onchange();
}

// A run's "Show why" boxes are one switch, so it holds whichever stream is chosen.
function startWhy(box) {
  const article = box.closest("article");
  box.onchange = () => {
    for (const other of article.querySelectorAll(".why-legend input")) other.checked = box.checked;
    article.classList.toggle("unmarked", !box.checked);
    article.dispatchEvent(new Event("repaint"));
  };
}

// With several runs, show one article at a time.
function showArticle() {
  const links = [...document.querySelectorAll("nav a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.setAttribute("aria-current", link === current);
    document.querySelector(link.hash).classList.toggle("inactive", link !== current);
  }
}

function openDetailsForPrinting() {
  const closed = document.querySelectorAll("details:not([open])");
  closed.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
}

document.querySelectorAll(".mistake:has(canvas)").forEach(startPlayer);
document.querySelectorAll(".why-legend input").forEach(startWhy);
document.querySelectorAll(".classes").forEach(startTable);
document.querySelectorAll(".chooser").forEach(startChooser);
for (const view of document.querySelectorAll(".view")) {
  new Matrix(view);
  startCurves(view);
}
addEventListener("beforeprint", openDetailsForPrinting);
addEventListener("hashchange", showArticle);
showArticle();
