// Drawing a camera's zones and masks over its picture, by pointer or in numbers.
import { may } from "./api.js";
import { html, useState } from "./html.js";
import { Action, Field, Form, Select } from "./ui.js";

const KINDS = { zones: "Zone", masks: "Mask" };
const corners = ([x0, y0], [x1, y1]) => [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];

export function Regions({ camera, save, children }) {
  const [drawing, setDrawing] = useState(null);
  const add = async (kind, points) => {
    await save({ [kind]: [...camera[kind], points] });
    setDrawing(null);
  };
  const pointAt = (pointer) => {
    const box = pointer.currentTarget.getBoundingClientRect();
    const shares = [(pointer.clientX - box.left) / box.width, (pointer.clientY - box.top) / box.height];
    return shares.map((share) => Math.round(Math.min(Math.max(share, 0), 1) * 1000) / 1000);
  };
  const addCorner = (pointer) => drawing && setDrawing({ ...drawing, points: [...drawing.points, pointAt(pointer)] });
  const shape = drawing?.points.length === 2 ? corners(...drawing.points) : drawing?.points;
  const all = Object.keys(KINDS).flatMap((kind) => camera[kind].map((points, at) => ({ kind, points, at, name: `${KINDS[kind]} ${at + 1}` })));
  const typed = ({ kind, ...edges }) => add(kind, corners([edges.left / 100, edges.top / 100], [edges.right / 100, edges.bottom / 100]));
  return html`
    <div class="stage"><div class="framed ${drawing ? "drawing" : ""}" onClick=${addCorner}>
      ${children}
      <svg viewBox="0 0 1 1" preserveAspectRatio="none">
        ${[...all, ...(drawing ? [{ ...drawing, points: shape }] : [])].map(({ kind, points }) => html`<polygon class=${kind} points=${points.join(" ")} />`)}
      </svg>
      <svg>
        ${drawing?.points.map(([x, y]) => html`<circle cx="${x * 100}%" cy="${y * 100}%" r="4" />`)}
        ${all.map(({ name, points: [[x, y]] }) => html`<text x="${Math.min(x, 0.9) * 100}%" y="${Math.min(y, 0.9) * 100}%" dx="5" dy="15">${name}</text>`)}
      </svg>
    </div></div>
    ${may("operator") && html`
      <div class="row">${drawing ? html`
        <${Action} class="primary" disabled=${shape.length < 3} run=${() => add(drawing.kind, shape)}>Save ${KINDS[drawing.kind].toLowerCase()}<//>
        <button onClick=${() => setDrawing(null)}>Cancel</button>
        <small>Click two corners for a box, or more for a polygon.</small>` : html`
        ${Object.entries(KINDS).map(([kind, name]) => html`<button onClick=${() => setDrawing({ kind, points: [] })}>Draw a ${name.toLowerCase()}</button>`)}
        ${all.map(({ kind, at, name }) => html`<${Action} class="plain" run=${() => save({ [kind]: camera[kind].toSpliced(at, 1) })}>Remove ${name.toLowerCase()}<//>`)}`}
      </div>
      <details>
        <summary>Only what is inside a zone, and outside every mask, is watched. Type a box instead</summary>
        <${Form} button="Add box" submit=${typed}>
          <${Field} label="Kind"><${Select} name="kind" options=${Object.entries(KINDS)} /><//>
          ${["left", "top", "right", "bottom"].map((edge) => html`<${Field} label="${edge}, %"><input name=${edge} type="number" min="0" max="100" required /><//>`)}
        <//>
      </details>`}`;
}
