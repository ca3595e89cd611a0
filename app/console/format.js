// Values as people read them. Times are in the viewer's zone.
const DAY = new Intl.DateTimeFormat([], { day: "numeric", month: "short" });
const DAY_AND_YEAR = new Intl.DateTimeFormat([], { dateStyle: "medium" });
const TIME = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const MINUTE = new Intl.DateTimeFormat([], { timeStyle: "short" });

export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const fileName = (event, ending) => `${event.label}-${event.started_at.slice(0, 19).replaceAll(":", "")}.${ending}`;

export function when(time) {
  const [date, now] = [new Date(time), new Date()];
  if (date.toDateString() === now.toDateString()) return TIME.format(date);
  return `${(date.getFullYear() === now.getFullYear() ? DAY : DAY_AND_YEAR).format(date)}, ${TIME.format(date)}`;
}

export function clock(seconds) {
  const whole = Math.round(seconds);
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const minutes = whole >= 3600 ? `${Math.floor(whole / 3600)}:${two((whole / 60) % 60)}` : Math.floor(whole / 60);
  return `${minutes}:${two(whole % 60)}`;
}

export const unixTick = (seconds, step) => (step >= 86400 ? DAY : step >= 60 ? MINUTE : TIME).format(seconds * 1000);
