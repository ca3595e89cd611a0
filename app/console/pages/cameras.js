// Every camera at a glance, and adding one.
import { call, may, useList, useSigned } from "../api.js";
import { when } from "../format.js";
import { html, useEffect, useState } from "../html.js";
import { Timeline } from "../timeline.js";
import { Action, Card, Empty, Field, Form, Loaded, More, Picture, Problem, Select, Status, Title } from "../ui.js";

const RECENT_S = 900;
export const isOnline = (camera) => ["learning", "watching"].includes(camera.status);
export const isSnoozed = (camera) => new Date(camera.snoozed_until) > new Date();

export function useNow() {
  const [now, setNow] = useState(Math.ceil(Date.now() / 1000));
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setNow(Math.ceil(Date.now() / 1000)), 5000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

export function Snapshot({ camera, now }) {
  const url = useSigned(`/cameras/${camera.id}/frame`);
  const src = url && camera.last_frame_at && !camera.features_only && `${url}&at=${isOnline(camera) ? now : camera.last_frame_at}`;
  return html`<${Picture} src=${src} alt="Its latest picture" draggable=${false} class="picture ${isOnline(camera) ? "" : "stale"}"
    instead=${camera.features_only ? "Keeps no pictures" : "No picture yet"} />`;
}

export const Condition = ({ camera }) => html`
  <${Status} of=${camera.status} />
  ${isSnoozed(camera) && html`<${Status} of="snoozed">Snoozed until ${when(camera.snoozed_until)}<//>`}
  ${isOnline(camera) && camera.lag_s != null && html`<small>Lag ${camera.lag_s.toFixed(1)} s</small>`}
  ${!isOnline(camera) && camera.last_frame_at && html`<small>Last seen ${when(camera.last_frame_at)}</small>`}`;

export function Cameras() {
  const [limit, setLimit] = useState(24);
  const cameras = useList("/cameras", { limit }, 2000);
  const [adding, setAdding] = useState(false);
  const now = useNow();
  const add = async (fields) => {
    const camera = await call("POST", "/cameras", { name: fields.name, ...(may("admin") && connectionOf(fields)) });
    location.hash = `/cameras/${camera.id}`;
  };
  return html`
    <${Title} text="Cameras">
      ${may("operator") && html`<button class=${adding ? "" : "primary"} aria-expanded=${adding} onClick=${() => setAdding(!adding)}>${adding ? "Close" : "Add a camera"}</button>`}
    <//>
    ${adding && html`<${Card} title="Add a camera"><${Connection} button="Add camera" submit=${add} /><//>`}
    <${Loaded} from=${cameras}>${({ items }) => items.length ? html`
      <div class="tiles">${items.map((camera) => html`
        <a key=${camera.id} class="card tile" href="#/cameras/${camera.id}">
          <${Snapshot} camera=${camera} now=${now} />
          <strong>${camera.name}</strong>
          <span class="row"><${Condition} camera=${camera} /></span>
          ${camera.status_detail && html`<small>${camera.status_detail}</small>`}
          <${Timeline} source="/cameras/${camera.id}" range=${[now - RECENT_S, now]} unix small />
        </a>`)}
      </div>
      <${More} of=${{ more: cameras.more && (() => setLimit(Math.min(limit * 2, 1000))) }} />`
      : html`<${Empty} title="No cameras yet">${may("admin") ? "Add one with its RTSP or MJPEG address. It learns what is normal by itself." : "An admin can add one."}<//>`}<//>`;
}

export const connectionOf = ({ url, username, password, transport }) =>
  ({ url: url.trim() || null, transport, ...(username && { username }), ...(password && { password }) });

export function Connection({ camera = {}, button, submit }) {
  const [probe, setProbe] = useState(null);
  const test = async () => {
    const fields = connectionOf(Object.fromEntries(new FormData(document.querySelector("[name=url]").form)));
    const stored = camera.url && fields.url === camera.url && !fields.password;
    setProbe(null);
    setProbe(await call("POST", stored ? `/cameras/${camera.id}/test` : "/cameras/test", stored ? undefined : fields));
  };
  return html`
    <${Form} button=${button} submit=${submit} keep extra=${may("admin") && html`<${Action} run=${test}>Test connection<//>`}>
      <${Field} label="Name"><input name="name" defaultValue=${camera.name} required maxlength="200" /><//>
      ${may("admin") ? html`
        <${Field} label="Address"><input name="url" defaultValue=${camera.url} size="34" placeholder="rtsp://192.168.1.20/stream" /><//>
        <${Field} label="Username"><input name="username" defaultValue=${camera.username} autocomplete="off" size="12" /><//>
        <${Field} label="Password"><input name="password" type="password" autocomplete="new-password" size="12" placeholder=${camera.id && "Unchanged"} /><//>
        <${Field} label="Transport"><${Select} name="transport" initial=${camera.transport} options=${[["tcp", "TCP"], ["udp", "UDP"]]} /><//>`
        : html`<small>Only an admin can give it an address. Without one, it groups uploads.</small>`}
    <//>
    <${Problem}>${probe?.error}<//>
    ${probe?.ok && html`<div class="row" role="status"><img class="probe" src=${probe.snapshot} alt="A snapshot" /><${Status} of="ready">Connected, ${probe.width} × ${probe.height}<//></div>`}`;
}
