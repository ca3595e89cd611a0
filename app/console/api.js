// The public HTTP API, and hooks over it. Paths are relative, so a proxy may mount the service anywhere.
import { useEffect, useRef, useState } from "./html.js";

const ROLES = ["viewer", "operator", "admin"];
const UNREACHABLE = "Oddsight cannot be reached. Check that it is running, and your connection.";

export const session = { key: localStorage.getItem("oddsight-key"), role: null };
export const may = (role) => ROLES.indexOf(session.role) >= ROLES.indexOf(role);

export function signOut() {
  localStorage.removeItem("oddsight-key");
  location.reload();
}

export function withQuery(path, params) {
  const given = Object.entries(params).filter(([, value]) => value !== "" && value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

function outcome(status, text) {
  if (status === 401 && session.role) signOut();
  let body = null;
  try {
    body = text ? JSON.parse(text) : null;
  } catch {
    throw new Error(`${UNREACHABLE} (${status})`); // A proxy's own page.
  }
  if (status >= 400) throw Object.assign(new Error(body?.detail ?? UNREACHABLE), { status });
  return body;
}

export async function call(method, path, body) {
  const headers = { Authorization: `Bearer ${session.key}`, "Content-Type": "application/json" };
  const reply = await fetch(`v1${path}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  return outcome(reply.status, await reply.text());
}

export function upload(path, fields, onProgress = () => {}) {
  const request = new XMLHttpRequest(); // Only this tells of an upload's progress.
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  request.open("POST", `v1${path}`);
  request.setRequestHeader("Authorization", `Bearer ${session.key}`);
  request.upload.onprogress = (sent) => onProgress(sent.loaded / sent.total);
  return new Promise((resolve, reject) => {
    request.onload = resolve;
    request.onerror = () => reject(new Error("The upload was cut off. The file may be too large, or the server away."));
    request.send(form);
  }).then(() => outcome(request.status, request.responseText));
}

// A signed URL names the host that the server believes it has. The page knows better.
export const local = (url) => url && url.slice(url.indexOf("/v1/") + 1);
export const signed = async (path) => local((await call("POST", "/signed-urls", { path: `/v1${path}` })).url);

/** Reads a path, and again every `every` ms, which may be a function of the data. Old data stays while it fails. */
export function useGet(path, every = 0) {
  const [state, setState] = useState({});
  const [turn, setTurn] = useState(0);
  useEffect(() => {
    let timer;
    let wanted = true;
    const read = async () => {
      const next = await call("GET", path).then((data) => ({ data, error: null }), (error) => ({ error }));
      if (!wanted) return;
      setState((before) => ({ ...(before.path === path && before), path, ...next }));
      const again = typeof every === "function" ? next.data && every(next.data) : every;
      const wait = next.error ? !(next.error.status < 500) && 5000 : again;
      if (wait) timer = setTimeout(read, wait);
    };
    if (path) read();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [path, turn]);
  const set = (change) => setState((before) => (before.data ? { ...before, data: change(before.data) } : before));
  return { ...(state.path === path && state), set, reload: () => setTurn((before) => before + 1) };
}

/** A list, with `more` for its next page. */
export function useList(path, params = {}, every = 0) {
  const list = useGet(withQuery(path, params), every);
  const cursor = list.data?.next_cursor;
  const more = async () => {
    const page = await call("GET", withQuery(path, { ...params, cursor }));
    list.set((before) => ({ ...page, items: [...before.items, ...page.items] }));
  };
  return { ...list, items: list.data?.items ?? [], more: cursor && more };
}

export function useSigned(path) {
  const [url, setUrl] = useState(null);
  useEffect(() => {
    const renew = () => signed(path).then(setUrl, () => {});
    const timer = setInterval(renew, 50 * 60_000);
    renew();
    return () => clearInterval(timer);
  }, [path]);
  return url;
}

const listeners = new Set();

export function useNotices(listener) {
  const latest = useRef();
  latest.current = listener;
  useEffect(() => {
    const own = (notice) => latest.current(notice);
    listeners.add(own);
    return () => listeners.delete(own);
  }, []);
}

/** Follows the event stream for good. It resumes where it broke, under a new signature. */
export async function listen(onConnected, after = "") {
  const again = () => {
    onConnected(false);
    setTimeout(() => listen(onConnected, after), 2000);
  };
  const url = await signed("/events/stream").catch(again);
  if (!url) return;
  const source = new EventSource(`${url}&uploads=true${after && `&last_event_id=${after}`}`);
  source.onopen = () => onConnected(true);
  source.onmessage = (message) => {
    after = message.lastEventId;
    listeners.forEach((listener) => listener(JSON.parse(message.data)));
  };
  source.onerror = () => {
    source.close();
    again();
  };
}
