// Scores over time, on a canvas. Dragging pans, a click seeks, and finer scores are read once the view is at rest.
import { useGet, withQuery } from "./api.js";
import { clock, unixTick } from "./format.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./html.js";
import { Problem } from "./ui.js";

const POINTS = 1000;
const STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 604800];
const NARROWEST_S = 5;

function draw(canvas, { parts, view: [from, to], spans, threshold, cursor, unix, small }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const pen = canvas.getContext("2d");
  const colour = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [top, bottom] = small ? [2, height - 1] : [20, height - 20];
  const x = (t) => ((t - from) / (to - from)) * width;
  const y = (score) => bottom - score * (bottom - top);
  const fill = (name, ...box) => Object.assign(pen, { fillStyle: colour(name) }).fillRect(...box);
  const write = (name, ...what) => Object.assign(pen, { fillStyle: colour(name) }).fillText(...what);
  pen.font = "11px system-ui, sans-serif";

  const step = STEPS_S.find((each) => x(from + each) > 90) ?? STEPS_S.at(-1);
  const zone = unix ? new Date(from * 1000).getTimezoneOffset() * 60 : 0;
  for (let t = Math.ceil((from - zone) / step) * step + zone; t < to && !small; t += step) {
    fill("line", x(t), top, 1, bottom - top + 4);
    write("muted", unix ? unixTick(t, step) : clock(t), x(t) + 3, height - 5);
  }
  let labelled = -1;
  for (const span of spans) {
    const [left, right] = [x(span.start_s), Math.max(x(span.end_s ?? to), x(span.start_s) + 2)];
    if (right < 0 || left > width) continue;
    fill("bad-wash", left, top, right - left, bottom - top);
    fill("bad", left, top - 3, right - left, 3);
    if (span.text && Math.max(left, 0) > labelled) {
      write("bad", span.text, Math.max(left, 0), 12);
      labelled = Math.max(left, 0) + pen.measureText(span.text).width + 8;
    }
  }
  for (const { t, score, end } of parts) {
    const [area, line] = [new Path2D(), new Path2D()];
    t.forEach((each, at) => {
      const next = t[at + 1] ?? end ?? each;
      area.rect(x(each), y(score[at]), x(next) - x(each), bottom - y(score[at]));
      line.lineTo(x(each), y(score[at]));
      line.lineTo(x(next), y(score[at]));
    });
    Object.assign(pen, { fillStyle: colour("accent-wash"), strokeStyle: colour("accent"), lineWidth: 1.25 }).fill(area);
    pen.stroke(line);
  }
  for (const gap of parts.flatMap((part) => part.gaps)) {
    const [left, right] = [Math.max(x(gap.from), 0), Math.min(x(gap.to), width)];
    if (right <= left) continue;
    fill("surface", left, top - 1, Math.max(right - left, 1), bottom - top + 2);
    for (let at = left; at < right; at += 5) fill("line", at, top, 1.5, bottom - top);
    if (right - left > 110) write("muted", `No data: ${gap.reason}`, left + 6, (top + bottom) / 2 + 4);
  }
  fill("line", 0, bottom, width, 1);
  if (threshold != null) {
    for (let at = 0; at < width; at += 8) fill("muted", at, y(threshold), 4, 1);
    if (!small) write("text", `Threshold ${threshold.toFixed(2)}`, width - 88, y(threshold) + (threshold > 0.85 ? 13 : -4));
  }
  if (cursor != null) fill("text", x(cursor) - 1, top, 2, bottom - top);
}

/** The coarse scores, with the fine ones in place of those that they cover. */
function pieced(coarse, fine) {
  if (!fine?.t.length) return [coarse];
  const part = (start, stop) => ({ t: coarse.t.slice(start, stop), score: coarse.score.slice(start, stop), gaps: [] });
  const before = coarse.t.filter((t) => t < fine.t[0]).length;
  const after = coarse.t.filter((t) => t <= fine.t.at(-1)).length;
  return [{ ...part(0, before), end: fine.t[0] }, { ...fine, gaps: coarse.gaps, end: coarse.t[after] }, part(after)];
}

function useKept(path, every) {
  const [kept, read] = [useRef(), useGet(path, every)];
  kept.current = path && (read.data ?? kept.current);
  return [kept.current, read.error];
}

export function Timeline({ source, range, spans = [], threshold, cursor, onSeek, unix, small, every }) {
  const canvas = useRef();
  const drag = useRef();
  const [zoomed, setZoomed] = useState(null);
  const [rested, setRested] = useState(null);
  const [, redraw] = useState();
  const path = ([from, to], points) => withQuery(`${source}/scores`, { from, to, max_points: points });
  const [coarse, error] = useKept(path(range, small ? POINTS / 4 : POINTS), every);
  const [fine] = useKept(zoomed && rested && path(rested, POINTS));
  const view = zoomed ?? range;
  const length = view[1] - view[0];

  useEffect(() => {
    const timer = setTimeout(() => setRested(zoomed), 200);
    return () => clearTimeout(timer);
  }, [zoomed]);
  useEffect(() => {
    const [watcher, scheme] = [new ResizeObserver(redraw), matchMedia("(prefers-color-scheme: dark)")];
    watcher.observe(canvas.current);
    scheme.onchange = redraw;
    return () => {
      watcher.disconnect();
      scheme.onchange = null;
    };
  }, []);
  useLayoutEffect(() => {
    const parts = coarse ? pieced(coarse, fine) : [];
    draw(canvas.current, { parts, view, spans, threshold: threshold ?? coarse?.threshold, cursor, unix, small });
  });
  if (small) return html`<canvas ref=${canvas} class="timeline small" role="img" aria-label="Recent scores"></canvas>`;

  const show = (from, wanted) => {
    const start = Math.max(range[0], Math.min(from, range[1] - wanted));
    setZoomed(wanted < range[1] - range[0] ? [start, start + wanted] : null);
  };
  const zoom = (factor, share = 0.5) => {
    const wanted = Math.max(length * factor, NARROWEST_S);
    show(view[0] + (length - wanted) * share, wanted);
  };
  const shareAt = (pointer) => pointer.offsetX / canvas.current.clientWidth;
  const nudge = (way) => (onSeek && !zoomed ? onSeek(cursor + (way * length) / 50) : show(view[0] + (way * length) / 5, length));
  const keys = { ArrowLeft: () => nudge(-1), ArrowRight: () => nudge(1), "+": () => zoom(0.5), "-": () => zoom(2) };
  const handlers = {
    onPointerDown(pointer) {
      canvas.current.setPointerCapture(pointer.pointerId);
      drag.current = { x: pointer.clientX, from: view[0] };
    },
    onPointerMove(pointer) {
      const moved = drag.current && drag.current.x - pointer.clientX;
      if (!moved || !(drag.current.panned ||= Math.abs(moved) > 4)) return;
      show(drag.current.from + (moved / canvas.current.clientWidth) * length, length);
    },
    onPointerUp(pointer) {
      if (drag.current && !drag.current.panned) onSeek?.(view[0] + shareAt(pointer) * length);
      drag.current = null;
    },
    onPointerCancel: () => (drag.current = null),
    onWheel(wheel) {
      if (!wheel.ctrlKey) return;
      wheel.preventDefault();
      zoom(Math.exp(wheel.deltaY / 200), shareAt(wheel));
    },
    onKeyDown: (pressed) => keys[pressed.key]?.(),
  };
  return html`
    <canvas ref=${canvas} class="timeline" tabindex="0" role="img" ...${handlers}
      aria-label="Scores over time. Plus and minus zoom, and the arrow keys move."></canvas>
    <div class="row apart">
      <small>${coarse?.t.length === 0 ? "Nothing has been scored in this time." : `${onSeek ? "Click to seek. " : ""}Zoom in, then drag to pan.`}</small>
      <div class="row">
        <button aria-label="Zoom out" disabled=${!zoomed} onClick=${() => zoom(2)}>−</button>
        <button aria-label="Zoom in" onClick=${() => zoom(0.5, cursor == null ? 0.5 : Math.min(Math.max((cursor - view[0]) / length, 0), 1))}>+</button>
      </div>
    </div>
    <${Problem}>${error?.message}<//>`;
}
