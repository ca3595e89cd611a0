// Keys and webhooks.
import { call, useList } from "../api.js";
import { when, words } from "../format.js";
import { html, useState } from "../html.js";
import { Action, Card, Field, Form, Loaded, More, Select, Status, Table } from "../ui.js";

const ROLES = [["viewer", "Viewer: reads"], ["operator", "Operator: also uploads and judges"], ["admin", "Admin: everything"]];

const Secret = ({ what, text }) => text && html`
  <${Field} label="Copy the ${what} now. It is not shown again.">
    <input class="secret" readonly value=${text} onFocus=${({ target }) => target.select()} />
  <//>`;

export function Keys() {
  const keys = useList("/admin/keys");
  const [secret, setSecret] = useState(null);
  const create = async (fields) => {
    setSecret((await call("POST", "/admin/keys", fields)).key);
    keys.reload();
  };
  return html`
    <${Card} title="New key">
      <${Form} button="Create key" submit=${create}>
        <${Field} label="Name"><input name="name" required maxlength="200" placeholder="Front desk" /><//>
        <${Field} label="Role"><${Select} name="role" options=${ROLES} /><//>
      <//>
      <${Secret} what="key" text=${secret} />
    <//>
    <${Card} title="Keys"><${Loaded} from=${keys}>${({ items }) => html`
      <${Table} columns=${["Name", "Role", "Created", ""]}>${items.map((key) => html`
        <tr key=${key.id}>
          <td class="grows">${key.name}</td><td>${words(key.role)}</td><td>${when(key.created_at)}</td>
          <td><${Action} class="danger" ask="Revoke ${key.name}? Whoever uses it is signed out at once."
            run=${() => call("DELETE", `/admin/keys/${key.id}`).then(keys.reload)}>Revoke<//></td>
        </tr>`)}
      <//><${More} of=${keys} />`}<//>
    <//>`;
}

export function Webhooks() {
  const webhooks = useList("/admin/webhooks");
  const [secret, setSecret] = useState(null);
  const create = async ({ url, uploads }) => {
    setSecret((await call("POST", "/admin/webhooks", { url, uploads: !!uploads })).secret);
    webhooks.reload();
  };
  return html`
    <${Card} title="New webhook">
      <${Form} button="Add webhook" submit=${create}>
        <${Field} label="URL"><input name="url" type="url" size="40" required placeholder="https://example.com/alerts" /><//>
        <label class="check"><input name="uploads" type="checkbox" />Events of uploads too</label>
      <//>
      <${Secret} what="signing secret" text=${secret} />
    <//>
    <${Loaded} from=${webhooks}>${({ items }) => items.length
      ? items.map((each) => html`<${Webhook} key=${each.id} webhook=${each} onDeleted=${webhooks.reload} />`)
      : html`<p class="muted">Add one, and each alert is posted to it.</p>`}<//>`;
}

function Webhook({ webhook, onDeleted }) {
  const path = `/admin/webhooks/${webhook.id}`;
  const log = useList(`${path}/deliveries`, { limit: 5 }, 3000);
  const post = (to) => () => call("POST", `${path}/${to}`).then(log.reload);
  return html`
    <${Card} title=${webhook.url} actions=${html`
      <${Action} run=${post("test")}>Send a test<//>
      <${Action} class="danger" ask="Delete this webhook?" run=${() => call("DELETE", path).then(onDeleted)}>Delete<//>`}>
      ${log.items.length ? html`
        <${Table} columns=${["Notice", "Time", "Status", "Last attempt", ""]}>${log.items.map((each) => html`
          <tr key=${each.id}>
            <td>${each.type}</td><td>${when(each.created_at)}</td><td><${Status} of=${each.status} /></td>
            <td class="grows">${each.attempts.at(-1)?.error ?? each.attempts.at(-1)?.status_code}</td>
            <td>${each.status !== "delivered" && html`<${Action} run=${post(`deliveries/${each.id}/retry`)}>Retry<//>`}</td>
          </tr>`)}
        <//>` : html`<p class="muted">Nothing has been sent yet. Send a test to check it.</p>`}
    <//>`;
}
