// Events as they arrive, judged with one key each.
import { may, useList, useNotices, withQuery } from "../api.js";
import { Clip, judge, newer, Opinion, sentenceOf, State, Summary, titleOf, Verdicts, Where } from "../events.js";
import { clock, when, words } from "../format.js";
import { html, useEffect, useRef, useState } from "../html.js";
import { Empty, Loaded, More, Select, Title, toast } from "../ui.js";

const VERDICTS = [["", "Any verdict"], ["none", "To review"], ["incident", "Incidents"], ["false_alarm", "False alarms"]];
const OPINIONS = [["", "Any description"], ["true", "Describer agrees"], ["false", "Describer does not"]];
const MOST_KEPT = 1000;

const matches = (event, { verdict, label, camera_id, supports_label }) =>
  (!verdict || verdict === (event.verdict ?? "none")) &&
  (!label || label === event.label) &&
  (!camera_id || camera_id === event.camera_id) &&
  (!supports_label || supports_label === String(event.description.supports_label));

export function Review({ query }) {
  const [filters, setFilters] = useState(query);
  const [cameras, missions] = [useList("/cameras", { limit: 1000 }), useList("/missions")];
  const labels = [...missions.items.map((each) => each.name), "unusual_activity", "tampering"];
  const change = (name, value) => {
    setFilters({ ...filters, [name]: value });
    history.replaceState(null, "", `#${withQuery("/review", { ...filters, [name]: value })}`);
  };
  const filter = (name, label, options, disabled = !!filters.q) => html`
    <${Select} aria-label=${label} options=${options} value=${filters[name] ?? ""} disabled=${disabled}
      onChange=${(changed) => change(name, changed.target.value)} />`;
  const search = (sent) => {
    sent.preventDefault();
    change("q", sent.target.q.value.trim());
  };
  return html`
    <${Title} text="Review">
      <form class="search" role="search" onSubmit=${search}>
        <input name="q" type="search" defaultValue=${filters.q} aria-label="Search by sentence" maxlength="200"
          placeholder="Search footage: a car on fire" onInput=${(typed) => typed.target.value || change("q", "")} />
      </form>
      ${filter("verdict", "Verdict", VERDICTS)}
      ${filter("label", "Label", [["", "Any label"], ...labels.map((name) => [name, words(name)])])}
      ${filter("camera_id", "Camera", [["", "Any source"], ...cameras.items.map((each) => [each.id, each.name])], false)}
      ${filter("supports_label", "Second opinion", OPINIONS)}
    <//>
    ${filters.q ? html`<${Hits} filters=${filters} />` : html`<${Queue} filters=${filters} />`}`;
}

function Hits({ filters: { q, camera_id } }) {
  const hits = useList("/search", { q, camera_id });
  const link = (hit) => {
    if (hit.event) return `#/review/${hit.event.id}`;
    return `#/${hit.video_id ? `videos/${hit.video_id}` : `cameras/${hit.camera_id}`}?t=${hit.peak_s}`;
  };
  return html`<${Loaded} from=${hits}>${({ items }) => items.length ? html`
    <p class="muted">The moments most like your sentence, best first. Even the best may be wrong. Clear the search to go back.</p>
    <div class="card list">${items.map((hit) => html`
      <a class="item" href=${link(hit)}>${hit.event ? html`<${Summary} event=${hit.event} />` : html`
        <span class="summary">
          <strong>${hit.source_name}${hit.video_id && ` at ${clock(hit.peak_s)}`}</strong>
          <small>${when(hit.at)} · No event was raised</small>
        </span>`}
      </a>`)}
    </div>` : html`<${Empty} title="There is no footage to search">Upload a video, or choose another source.<//>`}<//>`;
}

function Queue({ filters: { q, ...filters } }) {
  const events = useList("/events", { ...filters, limit: 50 });
  const [chosenId, choose] = useState(null);
  const [pane, keys] = [useRef(), useRef()];
  const at = Math.max(events.items.findIndex((each) => each.id === chosenId), 0);
  const event = events.items[at];
  const merge = (other) => events.set((page) => {
    const fresh = !page.items.some((each) => each.id === other.id) && matches(other, filters);
    return { ...page, items: fresh ? [other, ...page.items] : page.items.map((each) => newer(each, other)) };
  });
  useNotices((notice) => {
    if (notice.event) events.items.length < MOST_KEPT ? merge(notice.event) : events.reload();
  });
  useEffect(() => void choose(event?.id), [event?.id]); // A new arrival must not take the verdict meant for this one.

  const move = (by) => {
    const next = events.items[at + by];
    if (next) choose(next.id);
    if (by > 0 && at + by === events.items.length - 3) events.more?.();
    document.getElementById(next?.id)?.scrollIntoView({ block: "nearest" });
  };
  const give = async (verdict) => {
    if (verdict) move(1);
    merge(await judge(event, verdict));
    toast(`${words(event.label)}: ${verdict ? words(verdict).toLowerCase() : "verdict withdrawn"}`);
  };
  const verdictKeys = may("operator") && { i: () => give("incident"), f: () => give("false_alarm"), u: () => give(null) };
  const play = (video = pane.current.querySelector("video")) => (video?.paused ? video.play() : video?.pause());
  keys.current = event && { j: () => move(1), k: () => move(-1), p: play, o: () => (location.hash = `/review/${event.id}`), ...verdictKeys };
  useEffect(() => {
    const press = async (pressed) => {
      const held = pressed.repeat && !"jk".includes(pressed.key);
      if (held || pressed.ctrlKey || pressed.metaKey || pressed.altKey || pressed.target.matches("input, select")) return;
      try {
        await keys.current?.[pressed.key.toLowerCase()]?.();
      } catch (error) {
        toast(error.message, true);
      }
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);

  const pick = (id) => {
    choose(id);
    pane.current.scrollIntoView({ block: "nearest" });
  };
  return html`<${Loaded} from=${events}>${() => event ? html`
    <div class="review">
      <section class="card pane" ref=${pane} aria-label="The chosen event">
        <${Clip} event=${event} autoplay />
        <div class="row"><h2>${titleOf(event)}</h2><${State} event=${event} /><${Opinion} event=${event} /></div>
        <small><${Where} event=${event} /></small>
        <p>${sentenceOf(event)}</p>
        <div class="row apart">
          <div class="row"><${Verdicts} event=${event} give=${give} keys /></div>
          <a class="button" href="#/review/${event.id}">See why <kbd>O</kbd></a>
        </div>
        <small class="roomy"><kbd>J</kbd> next · <kbd>K</kbd> previous · <kbd>P</kbd> play or pause</small>
      </section>
      <section class="card list" aria-label="Events">
        ${events.items.map((each) => html`
          <button key=${each.id} id=${each.id} class="item" aria-current=${each === event} onClick=${() => pick(each.id)}>
            <${Summary} event=${each} />
          </button>`)}
        <${More} of=${events} />
      </section>
    </div>` : html`<${Nothing} filtered=${Object.values(filters).some(Boolean)} />`}<//>`;
}

function Nothing({ filtered }) {
  if (filtered) return html`<${Empty} title="No event matches">Widen the filters. New events that match appear here.<//>`;
  return html`<${Empty} title="No events yet">${may("operator")
    ? html`<a href="#/videos">Upload a video</a> or <a href="#/cameras">add a camera</a>. Events appear here as they are found.`
    : "They appear here as soon as an operator adds a video or a camera in which something happens."}<//>`;
}
