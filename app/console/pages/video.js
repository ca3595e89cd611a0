// One video over its timeline.
import { call, may, useGet, useList, useSigned } from "../api.js";
import { asSpan, Summary } from "../events.js";
import { clock, count, words } from "../format.js";
import { html, useEffect, useRef, useState } from "../html.js";
import { Timeline } from "../timeline.js";
import { Action, Card, Empty, Field, Form, Loaded, More, Problem, Select, Title, toast } from "../ui.js";
import { isBusy, Standing } from "./videos.js";

export function Video({ id, query }) {
  const read = useGet(`/videos/${id}`, (video) => isBusy(video) && 1000);
  return html`<${Loaded} from=${read}>${(video) => html`<${Player} video=${video} start=${Number(query.t) || 0} reload=${read.reload} />`}<//>`;
}

function seconds(text) {
  if (!/^\d+(:\d+){0,2}([.,]\d+)?$/.test(text.trim())) throw new Error(`"${text}" is no time. Write it as 1:05.`);
  return text.replace(",", ".").split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
}

function Player({ video, start, reload }) {
  const path = `/videos/${video.id}`;
  const src = useSigned(`${path}/content`);
  const events = useList("/events", { video_id: video.id, sort: "started_at", limit: 200 }, () => isBusy(video) && 2000);
  const element = useRef();
  const [cursor, setCursor] = useState(start);
  const [unplayable, setUnplayable] = useState(video.features_only);
  const seek = (t) => {
    setCursor(Math.max(t, 0));
    if (element.current) element.current.currentTime = t;
  };
  const loaded = ({ target }) => (target.videoWidth ? seek(cursor) : setUnplayable(true));
  useEffect(() => void (isBusy(video) || events.reload()), [isBusy(video)]);
  return html`
    <${Title} text=${video.filename} back="videos">
      <${Standing} video=${video} />
      ${may("operator") && html`
        ${isBusy(video) && html`<${Action} run=${() => call("POST", `${path}/cancel`).then(reload)}>Cancel<//>`}
        <${Action} class="danger" ask="Delete this video, with its scores and events?"
          run=${() => call("DELETE", path).then(() => (location.hash = "/videos"))}>Delete<//>`}
    <//>
    ${[video.error, ...video.warnings].map((text) => html`<${Problem}>${text}<//>`)}
    <div class="columns lopsided">
      <${Card}>
        ${unplayable
          ? html`<${Empty} title=${video.features_only ? "No pictures of this video are kept" : "Browsers cannot play this format"}>
              ${video.features_only ? "Its scores and events are below." : "Open an event for its clip, which plays anywhere."}<//>`
          : src && html`<div class="stage"><video ref=${element} src=${src} controls muted playsinline onLoadedMetadata=${loaded}
              onError=${() => setUnplayable(true)} onTimeUpdate=${({ target }) => setCursor(target.currentTime)}></video></div>`}
        ${video.duration_s > 0 && html`
          <${Timeline} source=${path} range=${[0, video.duration_s]} spans=${events.items.map(asSpan)} cursor=${cursor} onSeek=${seek} />`}
      <//>
      <div class="stack">
        <${Card} title=${events.more ? "Events" : count(events.items.length, "event")}>
          <${Loaded} from=${events}>${({ items }) => items.length
            ? html`<div class="list bounded">${items.map((each) => html`<a key=${each.id} class="item" href="#/review/${each.id}"><${Summary} event=${each} /></a>`)}<${More} of=${events} /></div>`
            : html`<p class="muted">${isBusy(video) ? "Events appear here as they are found." : "Nothing reached the threshold."}</p>`}<//>
        <//>
        ${may("operator") && video.duration_s > 0 && html`<${Missed} video=${video} cursor=${cursor} onMarked=${events.reload} />`}
      </div>
    </div>`;
}

function Missed({ video, cursor, onMarked }) {
  const labels = ["unusual_activity", ...useList("/missions").items.map((each) => each.name)];
  const [from, to] = [clock(Math.floor(cursor)), clock(Math.ceil(Math.min(cursor + 5, video.duration_s)))];
  const mark = async ({ label, start, end }) => {
    await call("POST", "/events", { video_id: video.id, label, start_s: seconds(start || from), end_s: seconds(end || to) });
    toast("Marked as an incident");
    onMarked();
  };
  return html`
    <${Card} title="Mark a missed incident">
      <${Form} button="Mark incident" submit=${mark}>
        <${Field} label="What"><${Select} name="label" options=${labels.map((name) => [name, words(name)])} /><//>
        <${Field} label="From"><input name="start" size="6" placeholder=${from} /><//>
        <${Field} label="To"><input name="end" size="6" placeholder=${to} /><//>
      <//>
    <//>`;
}
