// The parts of an event that several pages show.
import { call, local, may } from "./api.js";
import { clock, when, words } from "./format.js";
import { html, useMemo, useState } from "./html.js";
import { Action, Picture, Status } from "./ui.js";

export const titleOf = (event) => words(event.verdict_label ?? event.label);
export const sourceOf = (each) => (each.video_id ? `/videos/${each.video_id}` : `/cameras/${each.camera_id}`);
export const newer = (known, other) => (other?.id === known.id && other.revision >= known.revision ? other : known);
export const asSpan = (event) => ({ ...event, text: titleOf(event) });

export async function judge(event, verdict, label) {
  if (verdict) return call("PUT", `/events/${event.id}/verdict`, { verdict, label });
  await call("DELETE", `/events/${event.id}/verdict`);
  return call("GET", `/events/${event.id}`);
}

export function sentenceOf({ description, reason, reasoning_paths: paths }) {
  if (description.text) return description.text;
  if (description.status === "pending") return "A description is on its way…";
  return words(reason ?? (paths.length ? `looks most like: ${paths[0].nodes.join(", ")}` : "marked by an operator")) + ".";
}

export const Where = ({ event }) => html`
  ${event.source_name}${event.video_id && ` at ${clock(event.start_s)}`} · ${when(event.started_at)}`;

export const State = ({ event }) => html`
  ${event.end_s === null && html`<${Status} of="running">Ongoing<//>`}
  ${event.verdict && html`<${Status} of=${event.verdict} />`}`;

export function Opinion({ event: { description } }) {
  if (description.status === "failed") return html`<p class="muted">There is no description. ${description.error}</p>`;
  if (description.supports_label == null) return null;
  return html`<${Status} of=${description.supports_label ? "ready" : "unsure"}>
    ${description.supports_label ? "The describer sees this too" : "The describer does not see this"}<//>`;
}

export const Summary = ({ event }) => html`
  <${Picture} src=${local(event.frame_url)} alt="" loading="lazy" instead="No picture" />
  <span class="summary">
    <span class="row"><strong>${titleOf(event)}</strong><${State} event=${event} /><span class="score" title="Peak score">${event.peak_score.toFixed(2)}</span></span>
    <small><${Where} event=${event} /></small>
    <span class="sentence">${sentenceOf(event)}</span>
  </span>`;

export function KeyFrame({ event }) {
  const [x0, y0, x1, y1] = (event.box ?? []).map((share) => share * 100);
  return html`
    <div class="stage"><div class="framed">
      <${Picture} src=${local(event.frame_url)} alt="The key frame" instead="No picture of this event is kept." />
      ${event.box && event.frame_url && html`<svg><rect x="${x0}%" y="${y0}%" width="${x1 - x0}%" height="${y1 - y0}%" /></svg>`}
    </div></div>`;
}

/** The clip, or the key frame until there is one. A renewed link does not restart it. */
export function Clip({ event, ...rest }) {
  const [src, poster] = useMemo(() => [event.clip_url, event.frame_url].map(local), [event.id, event.clip.status]);
  const [failed, setFailed] = useState(null);
  if (src && failed !== src) {
    return html`<div class="stage"><video key=${src} src=${src} poster=${poster} controls muted playsinline onError=${() => setFailed(src)} ...${rest}></video></div>`;
  }
  const why = { pending: "The clip is being made, and will appear here.", failed: event.clip.error, ready: "The clip could not be played. Reload the page." };
  return html`<${KeyFrame} event=${event} />${why[event.clip.status] && html`<small>${why[event.clip.status]}</small>`}`;
}

export const Verdicts = ({ event, give, keys }) => may("operator") && html`
  <${Action} aria-pressed=${event.verdict === "incident"} run=${() => give("incident")}>Incident ${keys && html`<kbd>I</kbd>`}<//>
  <${Action} aria-pressed=${event.verdict === "false_alarm"} run=${() => give("false_alarm")}>False alarm ${keys && html`<kbd>F</kbd>`}<//>
  ${event.verdict && html`<${Action} class="plain" run=${() => give(null)}>Undo ${keys && html`<kbd>U</kbd>`}<//>`}`;
