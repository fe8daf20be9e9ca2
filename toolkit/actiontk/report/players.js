// The players of videos and skeletons.

const LOOP_MS = 2000;
const SCREEN = 320; // A canvas's side, in its own pixels.
const BODY_COLOURS = ["#7cc4ff", "#ffb86b", "#8be0b0", "#e3a6ff"];
const MARK = "255 45 85"; // Red, green and blue, as in the legend.
const LEVELS = 9; // The strength of the strongest mark.

// Return a function that draws one frame of a film strip, under a table of marks that spans it.
async function videoPainter(canvas, { strip, frames }) {
  const image = new Image();
  await new Promise((resolve) => Object.assign(image, { onload: resolve, src: strip }));
  Object.assign(canvas, { width: image.width, height: image.height / frames });
  const pen = canvas.getContext("2d");
  return (frame, marks) => {
    pen.drawImage(image, 0, -frame * canvas.height);
    marks.forEach((levels, row) => {
      const [width, height] = [canvas.width / levels.length, canvas.height / marks.length];
      levels.forEach((level, column) => {
        pen.fillStyle = `rgb(${MARK} / ${(0.5 * level) / LEVELS})`;
        pen.fillRect(column * width, row * height, width, height);
      });
    });
  };
}

// Return a function that draws one pose: from the front, and in three dimensions also from the side.
// Its marks are a table of bodies by joints.
function skeletonPainter(canvas, { poses, bones, grid, views }) {
  Object.assign(canvas, { width: SCREEN, height: SCREEN });
  const pen = canvas.getContext("2d");
  const points = poses.flat(2).filter(Boolean);
  const axes = [0, 2].slice(0, views);
  const margin = grid / 10;
  const widths = axes.map((axis) => 2 * Math.max(0, ...points.map((point) => point[axis] - grid / 2)) + margin);
  const total = widths.reduce((sum, width) => sum + width);
  const scale = SCREEN / (Math.max(total, grid + margin) + 2 * margin);
  return (frame, marks) => {
    pen.clearRect(0, 0, SCREEN, SCREEN);
    Object.assign(pen, { lineWidth: 5, lineCap: "round", font: "20px sans-serif", textAlign: "center" });
    axes.forEach((axis, view) => {
      const centre = (view ? widths[0] : 0) + (widths[view] - total) / 2;
      const place = (point) => [centre + point[axis] - grid / 2, point[1] - grid / 2].map((v) => SCREEN / 2 + v * scale);
      pen.globalAlpha = view ? 0.6 : 1;
      pen.fillStyle = "#98a2b3";
      if (views > 1) pen.fillText(view ? "side" : "front", SCREEN / 2 + centre * scale, SCREEN - 6);
      poses[frame].forEach((joints, body) => {
        pen.strokeStyle = BODY_COLOURS[body];
        pen.beginPath();
        for (const [from, to] of [...bones, ...joints.map((_, joint) => [joint, joint])]) {
          if (!joints[from] || !joints[to]) continue;
          pen.moveTo(...place(joints[from]));
          pen.lineTo(...place(joints[to]));
        }
        pen.stroke();
        pen.fillStyle = `rgb(${MARK} / 0.85)`;
        marks[body]?.forEach((level, joint) => {
          if (!level || !joints[joint]) return;
          pen.beginPath();
          pen.arc(...place(joints[joint]), 3 + level, 0, 2 * Math.PI);
          pen.fill();
        });
      });
    });
  };
}

// Drive all the views of one clip from one button and one slider.
async function startPlayer(figure) {
  const [button, slider] = figure.querySelectorAll("button, input");
  const article = figure.closest("article");
  const screens = await Promise.all(
    [...figure.querySelectorAll("canvas")].map(async (canvas) => {
      const stored = article.querySelector(`data[value="${canvas.dataset.shows}"]`);
      const preview = JSON.parse(stored.dataset.preview);
      const paint = await (preview.strip ? videoPainter : skeletonPainter)(canvas, preview);
      const marks = JSON.parse(canvas.dataset.marks ?? "[]");
      return (position) => {
        const frame = Math.min(preview.frames - 1, Math.floor(position * preview.frames));
        paint(frame, article.classList.contains("unmarked") ? [] : marks);
      };
    }),
  );
  const show = () => screens.forEach((screen) => screen(slider.valueAsNumber));
  let timer = null;
  const play = (playing) => {
    const step = 1 / 24;
    clearInterval(timer);
    button.setAttribute("aria-pressed", playing);
    if (!playing) return;
    timer = setInterval(() => {
      slider.value = (slider.valueAsNumber + step) % 1;
      show();
    }, LOOP_MS * step);
  };
  // A clip plays while it is in view, until the reader takes over.
  let automatic = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  new IntersectionObserver((entries) => automatic && play(entries.at(-1).isIntersecting)).observe(figure);
  const takeOver = (playing) => {
    automatic = false;
    play(playing);
    show();
  };
  button.onclick = () => takeOver(button.getAttribute("aria-pressed") !== "true");
  slider.oninput = () => takeOver(false);
  article.addEventListener("repaint", show);
  show();
}
