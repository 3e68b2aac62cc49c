// Draws the timeline that timeline.rs has laid out, and lets the reader pan and zoom it.
{
  const root = document.currentScript.previousElementSibling;
  const [canvas, output] = ["canvas", "output"].map((tag) => root.querySelector(tag));
  const content = JSON.parse(root.dataset.content);
  const bars = content.bars.map(([line, kind, start, ns, submission]) => {
    const [name, colour] = content.kinds[kind];
    return { line: line + 1, name, colour, start, ns, submission };
  });
  // The first line is the axis. Sizes are in pixels, and times in nanoseconds.
  const LINE = 18;
  const TICK_WIDTH = 130;
  const NARROWEST_NS = 100;
  const first = bars.reduce((least, bar) => Math.min(least, bar.start), Infinity);
  const last = bars.reduce((most, bar) => Math.max(most, bar.start + bar.ns), first + NARROWEST_NS);
  let [from, width, pointed] = [first, last - first, undefined];
  const x = (ns) => ((ns - from) / width) * canvas.clientWidth;

  // A time in the unit that suits its size, to the precision of `step`.
  const text = (ns, step) => {
    const power = Math.min(3, Math.floor(Math.log10(Math.max(ns, 1)) / 3));
    const digits = Math.min(9, Math.max(0, 3 * power - Math.floor(Math.log10(step))));
    return `${(ns / 1000 ** power).toFixed(digits)} ${["ns", "µs", "ms", "s"][power]}`;
  };

  const drawAxis = (pen, height) => {
    const least = (width * TICK_WIDTH) / Math.max(canvas.clientWidth, 1);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((it) => it * decade).find((it) => it >= least);
    for (let tick = Math.ceil(from / step); tick * step < from + width; tick += 1) {
      pen.fillStyle = "#e4e4e4";
      pen.fillRect(x(tick * step), 0, 1, height);
      pen.fillStyle = "#555";
      pen.fillText(text(tick * step, step), x(tick * step) + 3, LINE - 5);
    }
  };

  // Joins the bar that is pointed at to its submission, or to its commands.
  const drawLinks = (pen) => {
    pen.beginPath();
    for (const bar of bars) {
      const submission = bars[bar.submission];
      if (submission && (bar === pointed || submission === pointed)) {
        pen.moveTo(x(submission.start), (submission.line + 1) * LINE - 2);
        pen.lineTo(x(bar.start), bar.line * LINE);
      }
    }
    pen.stroke();
  };

  const draw = () => {
    const [height, scale] = [(content.titles.length + 1) * LINE, devicePixelRatio];
    canvas.style.height = `${height}px`;
    [canvas.width, canvas.height] = [canvas.clientWidth * scale, height * scale];
    const pen = canvas.getContext("2d");
    pen.scale(scale, scale);
    pen.font = "12px system-ui, sans-serif";
    drawAxis(pen, height);
    pen.fillStyle = "#222";
    for (const [line, title] of content.titles.entries()) {
      pen.fillText(title, 3, (line + 2) * LINE - 5);
    }
    // Short bars come last, so that a long neighbour does not hide them.
    for (const isShort of [false, true]) {
      for (const bar of bars) {
        const left = Math.max(x(bar.start), -1);
        const length = Math.min(x(bar.start + bar.ns), canvas.clientWidth) - left;
        if (length >= 0 && length < 1 === isShort) {
          pen.fillStyle = bar.colour;
          pen.fillRect(left, bar.line * LINE, Math.max(length, 1), LINE - 2);
        }
      }
    }
    drawLinks(pen);
    const step = pointed && Math.max(1, pointed.ns / 1000);
    output.value = pointed
      ? `${pointed.name}: ${text(pointed.ns, step)}`
      : [from, from + width].map((ns) => text(ns, width / 1000)).join(" to ");
  };

  // Multiplies the view's width about the point at this share of it, and moves it by a share.
  const move = (factor, about = 0.5, shift = 0) => {
    const next = Math.min(last - first, Math.max(NARROWEST_NS, width * factor));
    from = Math.max(first, Math.min(last - next, from + (width - next) * about + next * shift));
    [width, pointed] = [next, undefined];
    draw();
  };

  const zooms = { in: 0.5, out: 2, all: Infinity };
  for (const button of root.querySelectorAll("button")) {
    button.onclick = () => move(zooms[button.dataset.action]);
  }
  const keys = { "+": [0.5], "-": [2], ArrowLeft: [1, 0, -0.2], ArrowRight: [1, 0, 0.2] };
  canvas.onkeydown = (event) => keys[event.key] && move(...keys[event.key]);
  canvas.onwheel = (event) => {
    event.preventDefault();
    const share = (pixels) => pixels / canvas.clientWidth;
    move(2 ** (event.deltaY / 200), share(event.offsetX), share(event.deltaX));
  };
  let lastX = 0;
  const point = (event) => {
    const [line, at] = [Math.floor(event.offsetY / LINE), event.offsetX];
    const isNear = (bar) => x(bar.start) - 2 <= at && at <= x(bar.start + bar.ns) + 2;
    const near = bars.filter((bar) => bar.line === line && isNear(bar));
    [pointed, lastX] = [near.sort((a, b) => a.ns - b.ns)[0], event.clientX];
    draw();
  };
  canvas.onpointerdown = point;
  canvas.onpointermove = (event) => {
    if (event.buttons === 0) {
      point(event);
    } else {
      move(1, 0, (lastX - event.clientX) / canvas.clientWidth);
      lastX = event.clientX;
    }
  };
  addEventListener("resize", draw);
  addEventListener("load", draw);
  draw();
}
