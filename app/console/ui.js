// The parts that every page uses.
import { words } from "./format.js";
import { html, useEffect, useState } from "./html.js";

// Each state has a sign as well as a colour.
const TONES = {
  good: ["●", "watching", "done", "ready", "delivered", "active"],
  busy: ["◐", "learning", "connecting", "running", "queued", "pending", "building"],
  bad: ["▲", "offline", "failed", "incident"],
  quiet: ["○"],
};

export function Status({ of, children }) {
  const tone = Object.keys(TONES).find((name) => TONES[name].includes(of)) ?? "quiet";
  return html`<span class="chip ${tone}"><span aria-hidden="true">${TONES[tone][0]}</span>${children ?? words(of)}</span>`;
}

export const Problem = ({ children }) => children && html`<p class="problem" role="alert">${children}</p>`;
export const Empty = ({ title, children }) => html`<div class="empty"><strong>${title}</strong><p>${children}</p></div>`;
export const Progress = ({ value }) => html`<progress value=${value} aria-label="Progress"></progress>`;

export const Field = ({ label, hint, children }) => html`
  <label class="field"><span>${label}</span>${children}${hint && html`<small>${hint}</small>`}</label>`;

export const Select = ({ options, initial, ...rest }) => html`
  <select ...${rest}>${options.map(([value, text]) => html`<option key=${value} value=${value} defaultSelected=${value === initial}>${text}</option>`)}</select>`;

export const Card = ({ title, actions, children }) => html`
  <section class="card">
    ${title && html`<header><h2>${title}</h2><div class="row">${actions}</div></header>`}
    ${children}
  </section>`;

export function Title({ text, back, children }) {
  useEffect(() => void (document.title = `${text} · Oddsight`), [text]);
  return html`
    <header class="title">
      <h1>${back && html`<a href="#/${back}">${words(back || "review")}</a><span aria-hidden="true"> / </span>`}${text}</h1>
      <div class="row">${children}</div>
    </header>`;
}

export const Table = ({ columns, children }) => html`
  <div class="scrolls"><table>
    <thead><tr>${columns.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
    <tbody>${children}</tbody>
  </table></div>`;

/** Shows `children(data)` once there is any, and what went wrong. */
export function Loaded({ from, children }) {
  const missing = from.error?.status === 404;
  return html`
    ${from.error && html`
      <div class="problem row" role="alert">
        <span>${missing ? "This no longer exists. It may have been deleted." : from.error.message}</span>
        ${missing ? html`<a href="#/review">Go to Review</a>` : html`<button onClick=${from.reload}>Try again</button>`}
      </div>`}
    ${from.data ? children(from.data) : !from.error && html`<p class="empty" role="status">Loading…</p>`}`;
}

export function toast(text, bad = false) {
  dispatchEvent(new CustomEvent("toast", { detail: { text, bad } }));
}

export function Toasts() {
  const [shown, setShown] = useState(null);
  useEffect(() => addEventListener("toast", (told) => setShown(told.detail)), []);
  useEffect(() => {
    const timer = setTimeout(() => setShown(null), shown?.bad ? 12000 : 4000);
    return () => clearTimeout(timer);
  }, [shown]);
  return html`<div role="status">${shown && html`<p class="toast">${shown.bad && "▲ "}${shown.text}</p>`}</div>`;
}

/** A button that waits for its work, and tells if that fails. */
export function Action({ run, ask, children, ...rest }) {
  const [busy, setBusy] = useState(false);
  const click = async () => {
    if (busy || (ask && !confirm(ask))) return;
    setBusy(true);
    try {
      await run();
    } catch (error) {
      toast(error.message, true);
    }
    setBusy(false);
  };
  return html`<button type="button" aria-busy=${busy} onClick=${click} ...${rest}>${children}</button>`;
}

/** `submit` gets the fields by name. What was typed stays if it fails. */
export function Form({ submit, button, keep, extra, children }) {
  const [state, setState] = useState({});
  const send = async (sent) => {
    sent.preventDefault();
    if (state.busy) return;
    const form = sent.currentTarget;
    setState({ busy: true });
    try {
      await submit(Object.fromEntries(new FormData(form)));
      if (!keep) form.reset();
      setState({});
    } catch (error) {
      setState({ error: error.message });
    }
  };
  return html`
    <form class="form" onSubmit=${send}>
      ${children}
      <div class="row"><button class="primary" aria-busy=${!!state.busy}>${button}</button>${extra}</div>
      <${Problem}>${state.error}<//>
    </form>`;
}

/** A picture, or words where there is none. */
export function Picture({ src, alt, instead, ...rest }) {
  const [failed, setFailed] = useState(null);
  if (!src || failed === src) return html`<div class="picture blank">${instead}</div>`;
  return html`<img class="picture" src=${src} alt=${alt} onError=${() => setFailed(src)} ...${rest} />`;
}

export const More = ({ of }) => of.more && html`<${Action} class="wide" run=${of.more}>Show more<//>`;
