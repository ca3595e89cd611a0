// A mission's graph: frame, key concepts, associations, mission. Reasoning paths are drawn heavy, with their shares.
import { percent, words } from "./format.js";
import { html } from "./html.js";

const ROW = 26;
const COLUMNS = [[0, 62], [92, 222], [354, 290], [672, 128]]; // Each one's left edge and width.

export function Graph({ mission, paths = [] }) {
  const edited = paths.filter(({ nodes: [concept, end] }) => !mission.concepts[concept]?.includes(end));
  const concepts = { ...mission.concepts };
  for (const { nodes: [concept, end] } of edited) concepts[concept] = [...(concepts[concept] ?? []), end];
  const height = Object.values(concepts).flat().length * ROW;
  const [nodes, edges] = [[], []];
  const node = (column, y, text, on, share) => {
    const [left, width] = COLUMNS[column];
    const room = Math.floor((width - (share ? 52 : 16)) / 6.1);
    nodes.push(html`
      <g class=${on ? "on" : ""}>
        <title>${text}</title>
        <rect x=${left + 1} y=${y - 10.5} width=${width - 2} height="21" rx="5" />
        <text x=${left + 9} y=${y + 4}>${text.length > room ? `${text.slice(0, room - 1)}…` : text}</text>
        ${share && html`<text x=${left + width - 9} y=${y + 4} text-anchor="end">${share}</text>`}
      </g>`);
  };
  const edge = (column, from, to, on) => {
    const [start, end] = [COLUMNS[column][0] + COLUMNS[column][1] - 1, COLUMNS[column + 1][0] + 1];
    const middle = (start + end) / 2;
    edges[on ? "push" : "unshift"](html`<path class=${on ? "on" : ""} d="M${start} ${from}C${middle} ${from} ${middle} ${to} ${end} ${to}" />`);
  };
  let row = 0;
  for (const [concept, ends] of Object.entries(concepts)) {
    const [y, own] = [(row + ends.length / 2) * ROW, paths.filter((path) => path.nodes[0] === concept)];
    node(1, y, concept, own.length);
    edge(0, height / 2, y, own.length);
    for (const end of ends) {
      const [at, path] = [(row++ + 0.5) * ROW, own.find((each) => each.nodes[1] === end)];
      node(2, at, end, path, path && percent(path.impact));
      edge(1, y, at, path);
      edge(2, at, height / 2, path);
    }
  }
  node(0, height / 2, "Frame", paths.length);
  node(3, height / 2, words(mission.name), paths.length);
  return html`
    <div class="scrolls" tabindex="0">
      <svg class="graph" viewBox="0 0 800 ${height}" aria-label="The graph of ${words(mission.name)}">${edges}${nodes}</svg>
    </div>`;
}
