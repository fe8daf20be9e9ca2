
// The confusion matrix: its numbers, a cursor for the pointer and the keys, and the clips in a cell.

const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function element(tag, textContent, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent, ...properties });
}

function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

class Matrix {
  constructor(view) {
    this.view = view;
    this.svg = view.querySelector(".matrix svg");
    this.classes = [...view.querySelectorAll(".matrix .true li")].map((item) => item.textContent);
    this.counts = JSON.parse(this.svg.dataset.counts);
    this.clips = JSON.parse(this.svg.dataset.clips);
    this.totals = this.counts.map((row) => Object.values(row).reduce((sum, clips) => sum + clips, 0));
    this.chosen = null;

    this.writeCounts();
    this.svg.onpointermove = (event) => this.point(...this.cellAt(event));
    this.svg.onclick = (event) => this.choose(...this.cellAt(event));
    this.svg.onfocus = () => this.svg.matches(":focus-visible") && this.choose(...(this.chosen ?? [0, 0]));
    this.svg.onkeydown = (event) => this.move(event);
    for (const button of view.querySelectorAll("button[data-cell]")) {
      button.onclick = () => {
        this.choose(...button.dataset.cell.split(",").map(Number));
        this.svg.focus({ preventScroll: true });
        this.reveal();
        view.querySelector(".cell-clips").scrollIntoView({ block: "nearest" });
      };
    }
  }

  writeCounts() {
    const numbers = this.svg.querySelector("g");
    this.counts.forEach((cells, row) => {
      for (const [column, clips] of Object.entries(cells)) {
        const size = Math.min(this.classes.length > 20 ? 0.6 : 0.42, 1.4 / String(clips).length);
        const text = numbers.appendChild(document.createElementNS(this.svg.namespaceURI, "text"));
        text.textContent = clips;
        text.setAttribute("x", Number(column) + 0.5);
        text.setAttribute("y", row + 0.5 + 0.35 * size);
        text.setAttribute("font-size", size);
        text.setAttribute("class", 2 * clips > this.totals[row] ? "count light" : "count");
      }
    });
  }

  clamp(index) {
    return Math.max(0, Math.min(this.classes.length - 1, Math.floor(index)));
  }

  cellAt({ clientX, clientY }) {
    const point = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [this.clamp(point.y), this.clamp(point.x)];
  }

  describe(row, column) {
    const outcome = row === column ? "recognised" : `taken for ${this.classes[column]}`;
    return `${this.classes[row]}: ${this.counts[row][column] ?? 0} of ${this.totals[row]} ${outcome}`;
  }

  point(row, column) {
    this.view.querySelector(".readout").textContent = this.describe(row, column);
    this.svg.querySelector(".guide").setAttribute("d", `M0 ${row}H${column + 1}v1H0zM${column} 0V${row + 1}h1V0z`);
  }

  move(event) {
    const step = STEPS[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [row, column] = this.chosen ?? [0, 0];
    this.choose(this.clamp(row + step[0]), this.clamp(column + step[1]));
    this.reveal();
  }

  reveal() {
    this.svg.querySelector(".cursor").scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  choose(row, column) {
    this.chosen = [row, column];
    this.point(row, column);
    this.svg.querySelector(".cursor").setAttribute("d", `M${column} ${row}h1v1h-1z`);
    const listed = this.clips[`${row},${column}`] ?? [];
    const unlisted = (this.counts[row][column] ?? 0) - listed.length;
    const list = element("ul", "");
    list.append(...listed.map((clip) => this.listItem(...clip)));
    if (unlisted) list.append(element("li", `${unlisted} not named in this page`, { className: "hint" }));
    this.view.querySelector(".cell-clips").replaceChildren(element("h3", this.describe(row, column)), list);
  }

  // A clip that has a player in the gallery leads to it.
  listItem(row, name, score) {
    const card = this.view.querySelector(`.mistake[data-row="${row}"]`);
    const link = { type: "button", className: "link", onclick: () => card.focus() };
    const item = element("li", "");
    item.append(card ? element("button", name, link) : element("span", name), element("span", percent(score)));
    return item;
  }
}
