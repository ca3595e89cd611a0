// The missions, their graphs, and editing them.
import { call, useList } from "../api.js";
import { words } from "../format.js";
import { Graph } from "../graph.js";
import { html, useState } from "../html.js";
import { Action, Card, Field, Form, Loaded, Problem, Status, toast } from "../ui.js";

const phrases = (text) => text.split(/[;\n]/).map((each) => each.trim()).filter(Boolean);

function conceptsOf(text) {
  const lines = text.split("\n").filter((line) => line.trim()).map((line) => line.split(/:(.*)/));
  return Object.fromEntries(lines.map(([concept, associations = ""]) => [concept.trim(), phrases(associations)]));
}

export function Missions() {
  const missions = useList("/missions", {}, ({ items }) => items.some((each) => each.status === "building") && 2000);
  const [chosen, choose] = useState(null);
  const create = async ({ name }) => {
    toast("Building its graph, which takes about a minute");
    choose((await call("POST", "/missions", { name }).finally(missions.reload)).name);
  };
  return html`<${Loaded} from=${missions}>${({ items }) => {
    const mission = items.find((each) => each.name === chosen) ?? items[0];
    return html`
      <div class="columns sidebar">
        <div class="stack">
          <div class="card list bounded">${items.map((each) => html`
            <button key=${each.name} class="item apart" aria-current=${each === mission} onClick=${() => choose(each.name)}>
              ${words(each.name)}
              ${each.status === "ready" ? html`<small>${each.default ? "On" : "Off"}</small>` : html`<${Status} of=${each.status} />`}
            </button>`)}
          </div>
          <${Card}><${Form} button="Create" submit=${create}>
            <${Field} label="New mission"><input name="name" required placeholder="graffiti" size="14" /><//>
          <//><//>
        </div>
        <${Mission} key=${mission.name} mission=${mission} reload=${missions.reload} />
      </div>`;
  }}<//>`;
}

function Mission({ mission, reload }) {
  const path = `/missions/${mission.name}`;
  const change = (changes) => call("PATCH", path, changes).then(reload).then(() => toast("Saved"));
  const lines = Object.entries(mission.concepts).map(([concept, ends]) => `${concept}: ${ends.join("; ")}`).join("\n");
  return html`
    <${Card} title=${words(mission.name)} actions=${html`
      <${Status} of=${mission.validated ? "ready" : "unsure"}>${mission.validated ? "Measured on real footage" : "Not validated"}<//>
      <${Action} run=${() => change({ default: !mission.default })}>Switch ${mission.default ? "off" : "on"} by default<//>
      ${(mission.edited || !mission.bundled) && html`<${Action} class="danger" ask=${mission.bundled ? "Undo all edits of this mission?" : "Delete this mission?"}
        run=${() => call("DELETE", path).then(reload)}>${mission.bundled ? "Undo edits" : "Delete"}<//>`}`}>
      <p>${mission.summary}</p>
      ${[mission.error, ...mission.warnings].map((text) => html`<${Problem}>${text}<//>`)}
      ${lines && html`<${Graph} mission=${mission} />`}
      <details>
        <summary>Edit the graph</summary>
        <${Form} key=${lines} button="Save graph" keep submit=${({ concepts, alike }) => change({ concepts: conceptsOf(concepts), look_alikes: phrases(alike) })}>
          <${Field} label="Concepts" hint="One on each line, then a colon and its associations, with semicolons between them.">
            <textarea name="concepts" rows="6" defaultValue=${lines}></textarea>
          <//>
          <${Field} label="Normal sights that look like it"><textarea name="alike" rows="2" defaultValue=${mission.look_alikes.join("; ")}></textarea><//>
        <//>
      </details>
    <//>`;
}
