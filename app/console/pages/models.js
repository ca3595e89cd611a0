// From a dataset to an active model, and back.
import { call, upload, useList } from "../api.js";
import { count, when } from "../format.js";
import { html, useEffect, useState } from "../html.js";
import { Action, Card, Field, Form, Loaded, Progress, Select, Status, Table, toast } from "../ui.js";
import { isBusy } from "./videos.js";

const KINDS = ["missiongnn", "sa2d", "forward_backward", "rtfm", "mlp", "pca_rf"].map((kind) => [kind, kind]);
const useTasks = (name) => useList(`/admin/${name}`, { limit: 20 }, ({ items }) => items.some(isBusy) && 1000);
const signedNumber = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`;

function Tasks({ name, list, none, describe }) {
  const act = (method, path) => () => call(method, `/admin/${name}/${path}`).then(list.reload);
  return html`<${Loaded} from=${list}>${({ items }) => items.length ? html`
    <${Table} columns=${["What", "Status", "Started", ""]}>${items.map((task) => html`
      <tr key=${task.id}>
        <td class="grows">${describe(task)}${task.error && html`<br /><small>${task.error}</small>`}</td>
        <td><${Status} of=${task.status}>${task.stage}<//> ${task.status === "running" && html`<${Progress} value=${task.progress} />`}</td>
        <td>${when(task.created_at)}</td>
        <td>${isBusy(task)
          ? html`<${Action} run=${act("POST", `${task.id}/cancel`)}>Cancel<//>`
          : html`<${Action} class="danger" ask="Delete this?" run=${act("DELETE", task.id)}>Delete<//>`}</td>
      </tr>`)}
    <//>` : html`<p class="muted">${none}</p>`}<//>`;
}

function findings({ report }) {
  if (!report) return "A comparison";
  const other = report.against;
  return html`<strong>${report.model}</strong>${other && ` against ${other.model}`}, on ${count(report.videos, "test video")}
    ${Object.keys(report.intervals).map((name) => html`<br /><small>${name} ${report[name].toFixed(1)}${other &&
      `: ${signedNumber(other.gains[name])} (95% interval ${other.gain_intervals[name].map(signedNumber).join(" to ")})`}</small>`)}`;
}

const sizeOf = ({ rows }) => Object.entries(rows ?? {}).map(([split, labels]) => `${Object.values(labels).reduce((a, b) => a + b, 0)} ${split}`).join(", ");

export function Models() {
  const models = useList("/admin/models");
  const [datasets, trainings, evaluations] = ["datasets", "trainings", "evaluations"].map(useTasks);
  const usable = datasets.items.filter((each) => each.status === "done").map((each) => [each.id, each.name]);
  const [picked, pick] = useState(null);
  const dataset_id = picked ?? usable[0]?.[0];
  const change = (method, path) => () => call(method, `/admin/models${path}`).then(models.reload);
  const train = ({ dataset, kind, name }) => call("POST", "/admin/trainings", { kind, name: name || null, dataset_ids: [dataset] }).then(trainings.reload);
  const compare = (model) => call("POST", `/admin/models/${model.id}/compare`, { dataset_id }).then(evaluations.reload).then(() => toast("Comparing. The result appears below."));
  useEffect(models.reload, [trainings.items.filter((each) => each.model_id).length]);
  return html`
    <${Card} title="Models" actions=${models.items.length > 0 && html`
      ${usable.length > 0 && html`<label class="check">Compare on <${Select} options=${usable} value=${dataset_id} onChange=${({ target }) => pick(target.value)} /></label>`}
      <${Action} run=${change("POST", "/rollback")}>Roll back<//>`}>
      <${Loaded} from=${models}>${({ items }) => items.length ? html`
        <${Table} columns=${["Name", "Detector", "State", ""]}>${items.map((model) => html`
          <tr key=${model.id}>
            <td class="grows">${model.name}<br /><small>${model.problem ?? model.version}</small></td>
            <td>${model.detector}</td>
            <td><${Status} of=${model.active ? "active" : "inactive"} /></td>
            <td><span class="row">
              ${dataset_id && !model.active && html`<${Action} run=${() => compare(model)}>Compare<//>`}
              ${model.active
                ? html`<${Action} run=${change("DELETE", `/active?detector=${model.detector}`)}>Deactivate<//>`
                : html`<${Action} run=${change("POST", `/${model.id}/activate`)}>Activate<//>
                    <${Action} class="danger" ask="Delete this model?" run=${change("DELETE", `/${model.id}`)}>Delete<//>`}
            </span></td>
          </tr>`)}
        <//>` : html`<p class="muted">The untrained detectors are in use. To improve on them, add a dataset and train.</p>`}<//>
    <//>
    ${evaluations.items.length > 0 && html`<${Card} title="Comparisons"><${Tasks} name="evaluations" list=${evaluations} describe=${findings} /><//>`}
    <div class="columns">
      <${Card} title="Datasets">
        <${Form} button="Upload" submit=${(fields) => upload("/admin/datasets", fields).then(datasets.reload)}
          extra=${html`<${Action} run=${() => call("POST", "/admin/datasets/verdicts").then(datasets.reload)}>Make one from verdicts<//>`}>
          <${Field} label="A ZIP of videos with a labels.csv"><input name="file" type="file" accept=".zip" required /><//>
        <//>
        <${Tasks} name="datasets" list=${datasets} none="There are none yet." describe=${(each) => html`${each.name}<br /><small>${sizeOf(each)}</small>`} />
      <//>
      <${Card} title="Trainings">
        ${usable.length > 0 && html`<${Form} button="Train" submit=${train}>
          <${Field} label="Dataset"><${Select} name="dataset" options=${usable} /><//>
          <${Field} label="Kind"><${Select} name="kind" options=${KINDS} /><//>
          <${Field} label="Name"><input name="name" size="12" /><//>
        <//>`}
        <${Tasks} name="trainings" list=${trainings} none=${usable.length ? "There are none yet." : "Add a dataset first."} describe=${(each) => each.name ?? each.kind} />
      <//>
    </div>`;
}
