import { words } from "../format.js";
import { html } from "../html.js";
import { Title } from "../ui.js";
import { Keys, Webhooks } from "./access.js";
import { Missions } from "./missions.js";
import { Models } from "./models.js";

const TABS = { missions: Missions, models: Models, keys: Keys, webhooks: Webhooks };

export function Admin({ id }) {
  const tab = Object.hasOwn(TABS, id) ? id : "missions";
  return html`
    <${Title} text="Admin">
      <nav aria-label="Admin">${Object.keys(TABS).map((name) => html`
        <a href="#/admin/${name}" aria-current=${name === tab ? "page" : null}>${words(name)}</a>`)}
      </nav>
    <//>
    <${TABS[tab]} />`;
}
