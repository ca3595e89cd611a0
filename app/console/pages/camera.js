// One camera: its picture, its scores and its settings.
import { call, may, useGet, useList, withQuery } from "../api.js";
import { asSpan } from "../events.js";
import { count } from "../format.js";
import { html, useState } from "../html.js";
import { Regions } from "../regions.js";
import { Timeline } from "../timeline.js";
import { Action, Card, Field, Loaded, Problem, Select, Title, toast } from "../ui.js";
import { Condition, Connection, connectionOf, isSnoozed, Snapshot, useNow } from "./cameras.js";

const LENGTHS = [[900, "15 minutes"], [3600, "1 hour"], [28800, "8 hours"], [86400, "24 hours"], [604800, "7 days"]];
const SNOOZES = [[1, "1 hour"], [8, "8 hours"]];
const SWITCHES = { enabled: "Watch this camera", describe: "Describe its events", features_only: "Keep no pictures, only scores" };

export function Camera({ id, query }) {
  const path = `/cameras/${id}`;
  const read = useGet(path, 2000);
  const now = useNow();
  const save = (changes) => call("PATCH", path, changes).then((camera) => read.set(() => camera));
  const snooze = (hours) => save({ snoozed_until: hours ? new Date(Date.now() + hours * 3600_000) : null });
  const connect = (fields) => save({ name: fields.name, ...(may("admin") && connectionOf(fields)) }).then(() => toast("Saved"));
  return html`<${Loaded} from=${read}>${(camera) => html`
    <${Title} text=${camera.name} back="cameras">
      <${Condition} camera=${camera} />
      <a class="button" href="#/review?camera_id=${id}">Its events</a>
      ${may("operator") && (isSnoozed(camera)
        ? html`<${Action} run=${() => snooze(0)}>End snooze<//>`
        : SNOOZES.map(([hours, text]) => html`<${Action} run=${() => snooze(hours)}>Snooze ${text}<//>`))}
    <//>
    ${camera.status === "offline" ? html`<${Problem}>${camera.status_detail}<//>` : camera.status_detail && html`<p class="muted">${camera.status_detail}</p>`}
    <div class="columns">
      <${Card}><${Regions} camera=${camera} save=${save}><${Snapshot} camera=${camera} now=${now} /><//><//>
      <${Scores} camera=${camera} end=${query.t ? Number(query.t) + 300 : now} cursor=${Number(query.t) || null} save=${save} />
    </div>
    ${may("operator") && html`
      <${Card} title="Settings">
        <${Connection} camera=${camera} button="Save" submit=${connect} />
        <div class="row apart">
          <div class="row">${Object.entries(SWITCHES).map(([name, text]) => html`
            <label class="check"><input type="checkbox" checked=${camera[name]}
              onChange=${({ target }) => save({ [name]: target.checked }).catch((error) => toast(error.message, true))} />${text}</label>`)}
          </div>
          <div class="row">
            ${camera.baseline && html`<${Action} ask="Forget what is normal here? It will learn again." run=${() => call("DELETE", `${path}/baseline`).then(read.reload)}>Relearn what is normal<//>`}
            ${(may("admin") || camera.status === "idle") && html`<${Action} class="danger" ask="Delete this camera, with its scores, events and clips?"
              run=${() => call("DELETE", path).then(() => (location.hash = "/cameras"))}>Delete<//>`}
          </div>
        </div>
      <//>`}`}<//>`;
}

function Scores({ camera, end, cursor, save }) {
  const [length, setLength] = useState(900);
  const [trial, setTrial] = useState(null);
  const source = `/cameras/${camera.id}`;
  const minute = Math.ceil(end / 60) * 60; // What is costly is asked for once a minute.
  const since = new Date((minute - 60 - length) * 1000).toISOString();
  const events = useList("/events", { camera_id: camera.id, since, limit: 1000 }, 5000).items.filter((each) => !each.video_id);
  const replay = useGet(trial != null && withQuery(`${source}/replay`, { threshold: trial, from: minute - length, to: minute }));
  const would = replay.data?.events;
  const shown = trial ?? camera.threshold ?? camera.baseline?.threshold ?? 0.5;
  const apply = (threshold) => save({ threshold }).then(() => setTrial(null));
  return html`
    <${Card} title="Scores" actions=${html`<${Select} aria-label="Time shown" options=${LENGTHS} value=${length} onChange=${({ target }) => setLength(Number(target.value))} />`}>
      <${Timeline} key=${length} source=${source} range=${[end - length, end]} unix threshold=${shown} cursor=${cursor}
        spans=${would ?? events.toReversed().map(asSpan)} />
      <${Field} label="Try another threshold: ${shown.toFixed(2)}" hint="Lower is more sensitive. Nothing changes until it is applied.">
        <input type="range" min="0.05" max="0.99" step="0.01" ref=${(slider) => { if (slider && trial === null && document.activeElement !== slider) slider.value = shown; }}
          onChange=${({ target }) => setTrial(Number(target.value))} />
      <//>
      <p role="status">${trial == null
        ? `${count(events.length, "event")} in this time. The threshold is ${camera.threshold == null ? `set for about ${count(camera.false_alarms_per_day, "false alarm")} a day` : "fixed"}.`
        : would ? `It would have raised ${count(would.length, "event")}, in place of ${events.length}.` : (replay.error?.message ?? "Working it out…")}</p>
      <div class="row">
        ${trial != null && html`
          ${may("operator") && html`<${Action} class="primary" run=${() => apply(trial)}>Apply<//>`}
          <button onClick=${() => setTrial(null)}>Discard</button>`}
        ${may("operator") && trial == null && camera.threshold != null && html`<${Action} run=${() => apply(null)}>Let it set its own threshold<//>`}
      </div>
    <//>`;
}
