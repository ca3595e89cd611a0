// One event, and why it was raised.
import { call, local, may, useGet, useList, useNotices } from "../api.js";
import { asSpan, Clip, judge, KeyFrame, newer, Opinion, sentenceOf, sourceOf, State, titleOf, Verdicts, Where } from "../events.js";
import { fileName, percent, words } from "../format.js";
import { Graph } from "../graph.js";
import { html } from "../html.js";
import { Timeline } from "../timeline.js";
import { Action, Card, Loaded, Select, Title, toast } from "../ui.js";

const AROUND_S = 30;
const isBusy = (event) => event.end_s === null || [event.blurred, event.clip, event.description].some((each) => each.status === "pending");

export function Event({ id }) {
  const read = useGet(`/events/${id}`, (event) => isBusy(event) && 2000);
  useNotices((notice) => read.set((known) => newer(known, notice.event)));
  return html`<${Loaded} from=${read}>${(event) => html`<${Why} event=${event} reload=${read.reload} />`}<//>`;
}

async function share() {
  if (!navigator.clipboard) return prompt("Copy this link. It opens for anybody with a key.", location.href);
  await navigator.clipboard.writeText(location.href);
  toast("Link copied. It opens for anybody with a key.");
}

function Blurred({ event, ask }) {
  const { status, error } = event.blurred;
  const url = event.blurred_clip_url ?? event.blurred_frame_url;
  if (url) return html`<a class="button" href=${local(url)} download=${fileName(event, event.blurred_clip_url ? "blurred.mp4" : "blurred.jpg")}>Download blurred</a>`;
  if (status === "pending") return html`<button disabled>Blurring…</button>`;
  return may("operator") && event.has_frame && html`<${Action} title=${error} run=${ask}>${error ? "Blurring failed: try again" : "Make a blurred copy"}<//>`;
}

function Why({ event, reload }) {
  const path = `/events/${event.id}`;
  const missions = useList("/missions").items;
  const mission = missions.find((each) => each.name === event.label);
  const ask = (what) => () => call("POST", `${path}/${what}`).then(reload);
  const give = (verdict, label) => judge(event, verdict, label).then(reload);
  const remove = () => call("DELETE", path).then(() => (location.hash = "/review"));
  const range = [Math.max(event.start_s - AROUND_S, 0), (event.end_s ?? event.peak_s + AROUND_S) + AROUND_S / 3];
  const labels = [...new Set([event.label, ...missions.map((each) => each.name)])];
  return html`
    <${Title} text=${titleOf(event)} back="review">
      <${Action} run=${share}>Copy link<//>
      ${event.clip_url && html`<a class="button" href=${local(event.clip_url)} download=${fileName(event, "mp4")}>Download clip</a>`}
      <${Blurred} event=${event} ask=${ask("blurred")} />
      ${may("operator") && html`<${Action} class="danger" ask="Delete this event, with its picture and clip?" run=${remove}>Delete<//>`}
    <//>
    <div class="columns">
      <${Card} title="What happened" actions=${html`<${State} event=${event} />`}>
        ${event.clip_url && html`<${Clip} event=${event} />`}
        <p>${sentenceOf(event)}</p>
        <a href="#${sourceOf(event)}?t=${event.start_s}"><${Where} event=${event} /></a>
        <div class="row">
          <${Verdicts} event=${event} give=${give} />
          ${may("operator") && event.verdict === "incident" && html`
            <${Select} aria-label="What it really was" value=${event.verdict_label ?? event.label} options=${labels.map((name) => [name, words(name)])}
              onChange=${(changed) => give("incident", changed.target.value).catch((error) => toast(error.message, true))} />`}
        </div>
      <//>
      <${Card} title="Key frame">
        <${KeyFrame} event=${event} />
        ${event.reason && html`<p>${event.box ? "In the box, something is" : "Found:"} ${event.reason}.</p>`}
        <div class="row apart">
          <${Opinion} event=${event} />
          ${may("operator") && event.has_frame && event.description.status !== "pending" && html`
            <${Action} run=${ask("description")}>${event.description.status === "skipped" ? "Describe" : "Describe again"}<//>`}
        </div>
        ${event.description.text && html`<small>A model wrote the description from this one frame. It can be wrong.</small>`}
      <//>
    </div>
    <${Card} title="Score" actions=${html`<span class="muted">Peak ${event.peak_score.toFixed(2)}</span>`}>
      <${Timeline} source=${sourceOf(event)} range=${range} spans=${[asSpan(event)]} threshold=${event.threshold}
        unix=${!event.video_id} every=${event.end_s === null ? 5000 : 0} />
    <//>
    ${event.reasoning_paths.length > 0 && html`
      <${Card} title="Reasoning paths">
        <ol class="paths">${event.reasoning_paths.map((each) => html`<li>${each.nodes.join(" → ")} <span class="muted">${percent(each.impact)}</span></li>`)}</ol>
        ${mission && html`<${Graph} mission=${mission} paths=${event.reasoning_paths} />`}
        <small>These phrases matched the frame best. That does not make them true.</small>
      <//>`}`;
}
