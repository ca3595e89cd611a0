// Signing in, and the frame around the pages.
import { call, listen, may, session, signOut } from "./api.js";
import { words } from "./format.js";
import { html, render, useEffect, useState } from "./html.js";
import { Admin } from "./pages/admin.js";
import { Camera } from "./pages/camera.js";
import { Cameras } from "./pages/cameras.js";
import { Event } from "./pages/event.js";
import { Review } from "./pages/review.js";
import { Video } from "./pages/video.js";
import { Videos } from "./pages/videos.js";
import { Empty, Field, Form, Problem, Status, Toasts } from "./ui.js";

const PAGES = { review: [Review, Event], videos: [Videos, Video], cameras: [Cameras, Camera], admin: [Admin, Admin] };

const Brand = () => html`<span class="brand"><img src="console/icon.svg" alt="" />Oddsight</span>`;

async function signIn(key) {
  if (!/^[ -~]+$/.test(key)) throw new Error("This is no API key. Copy it again.");
  session.key = key;
  session.role = (await call("GET", "/me")).role;
  localStorage.setItem("oddsight-key", key);
  render(html`<${Shell} />`, document.body);
}

const SignIn = ({ problem }) => html`
  <main class="sign-in card">
    <h1><${Brand} /></h1>
    <${Problem}>${problem}<//>
    <${Form} button="Sign in" keep submit=${({ key }) => signIn(key.trim())}>
      <${Field} label="API key" hint="The first one is printed where Oddsight was started. If it is lost, run: oddsight keys create">
        <input name="key" type="password" placeholder="odd_…" autocomplete="current-password" required autofocus />
      <//>
    <//>
  </main>`;

function Shell() {
  const [hash, setHash] = useState(location.hash);
  const [connected, setConnected] = useState(null);
  useEffect(() => {
    addEventListener("hashchange", () => {
      setHash(location.hash);
      scrollTo(0, 0);
    });
    listen(setConnected);
  }, []);
  const [, section = "review", id, query] = hash.match(/^#\/(\w+)(?:\/([\w-]+))?(?:\?(.*))?$/) ?? [];
  const open = Object.keys(PAGES).filter((name) => name !== "admin" || may("admin"));
  const Page = open.includes(section) && PAGES[section][id ? 1 : 0];
  return html`
    <header class="bar">
      <${Brand} />
      <nav aria-label="Pages">
        ${open.map((name) => html`<a href="#/${name}" aria-current=${name === section ? "page" : null}>${words(name)}</a>`)}
      </nav>
      <div class="row">
        ${connected !== null && html`<${Status} of=${connected ? "active" : "offline"}>${connected ? "Live" : "Offline"}<//>`}
        <span class="muted roomy">${words(session.role)} key</span>
        <button class="plain" onClick=${signOut}>Sign out</button>
      </div>
    </header>
    <main>
      <${Problem}>${connected === false && "New events are not arriving, since Oddsight cannot be reached. This page keeps trying; check that the service is running."}<//>
      ${Page
        ? html`<${Page} key=${hash} id=${id} query=${Object.fromEntries(new URLSearchParams(query))} />`
        : html`<${Empty} title="There is no such page for this key"><a href="#/review">Go to Review</a><//>`}
    </main>
    <${Toasts} />`;
}

function start() {
  signIn(session.key).catch((error) => {
    const away = !(error.status < 500);
    render(html`<${SignIn} problem=${error.message} />`, document.body);
    if (away) setTimeout(() => session.role || start(), 5000);
  });
}

if (session.key) start();
else render(html`<${SignIn} />`, document.body);
