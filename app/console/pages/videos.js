// Uploading videos, and following them.
import { may, upload, useList } from "../api.js";
import { clock, when } from "../format.js";
import { html, useEffect, useState } from "../html.js";
import { Card, Empty, Field, Loaded, More, Problem, Progress, Select, Status, Table, Title } from "../ui.js";

export const isBusy = (video) => ["queued", "running"].includes(video.status);

export const Standing = ({ video }) => html`
  <span class="row">
    <${Status} of=${video.status} />
    ${video.status === "running" && html`<${Progress} value=${video.progress} />${video.eta_s != null && html`<small>${clock(video.eta_s)} left</small>`}`}
  </span>`;

export function Videos() {
  const videos = useList("/videos", { limit: 100 }, ({ items }) => items.some(isBusy) && 1000);
  return html`
    <${Title} text="Videos" />
    ${may("operator") && html`<${Uploader} onSent=${videos.reload} />`}
    <${Loaded} from=${videos}>${({ items }) => items.length ? html`
      <${Card}>
        <${Table} columns=${["File", "Status", "Length", "Uploaded"]}>${items.map((video) => html`
          <tr key=${video.id}>
            <td class="grows"><a href="#/videos/${video.id}">${video.filename}</a>${video.purpose === "baseline" && html`<small> baseline</small>`}
              ${video.error && html`<br /><small>${video.error}</small>`}</td>
            <td><${Standing} video=${video} /></td>
            <td>${video.duration_s != null && clock(video.duration_s)}</td>
            <td>${when(video.created_at)}</td>
          </tr>`)}
        <//>
        <${More} of=${videos} />
      <//>` : html`<${Empty} title="No videos yet">${may("operator") ? "Drop one above, and its events appear in Review." : "An operator can upload some."}<//>`}<//>`;
}

function Uploader({ onSent }) {
  const cameras = useList("/cameras", { limit: 1000 }).items;
  const [options, setOptions] = useState({ camera_id: "", purpose: "analyse", features_only: false });
  const [sending, setSending] = useState([]);
  const [over, setOver] = useState(false);
  const next = sending.find((each) => !each.error);
  const amend = (id, change) => setSending((all) => all.flatMap((each) => (each.id !== id ? each : change ? { ...each, ...change } : [])));
  useEffect(() => {
    if (!next) return undefined;
    const warn = (leaving) => leaving.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [!next]);

  // The files go one after another, and go on if another page is opened.
  const add = async (files) => {
    const fields = { ...options, purpose: options.camera_id ? options.purpose : "analyse" };
    const added = [...files].map((file) => ({ id: Math.random(), file, share: 0 }));
    setSending((all) => [...all.filter((each) => !each.error), ...added]);
    for (const { id, file } of added) {
      await upload("/videos", { ...fields, file }, (share) => amend(id, { share })).then(
        () => amend(id, null),
        (error) => amend(id, { error: error.message }),
      );
      onSent();
    }
  };
  const dragged = (isOver) => (drag) => {
    drag.preventDefault();
    setOver(isOver);
    if (drag.type === "drop") add(drag.dataTransfer.files);
  };
  const set = (name, field = "value") => (changed) => setOptions({ ...options, [name]: changed.target[field] });
  return html`
    <${Card}>
      <label class="drop ${over ? "over" : ""}" onDragOver=${dragged(true)} onDragLeave=${dragged(false)} onDrop=${dragged(false)}>
        <strong>Drop videos here, or choose files</strong>
        <small>MP4, MOV, MKV, AVI and recorders' exports all work.</small>
        <input type="file" multiple aria-label="Choose videos" onChange=${({ target }) => { add(target.files); target.value = ""; }} />
      </label>
      <div class="row">
        ${cameras.length > 0 && html`<${Field} label="Recorded by"><${Select} value=${options.camera_id} onChange=${set("camera_id")}
          options=${[["", "No camera"], ...cameras.map((each) => [each.id, each.name])]} /><//>`}
        ${options.camera_id && html`<${Field} label="Purpose"><${Select} value=${options.purpose} onChange=${set("purpose")}
          options=${[["analyse", "Look for incidents"], ["baseline", "Teach it what is normal"]]} /><//>`}
        <label class="check"><input type="checkbox" onChange=${set("features_only", "checked")} />Keep no pictures, only scores</label>
      </div>
      ${sending.map(({ id, file, share, error }) => error
        ? html`<${Problem} key=${id}>${file.name}: ${error}<//>`
        : html`<div key=${id} class="row"><${Progress} value=${share} /><span>${file.name}</span></div>`)}
    <//>`;
}
