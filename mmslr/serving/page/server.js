// Calls to the server, and the watch on it.

import { notify, sleep } from './dom.js';

const POLL_SECONDS = 2;
const PATIENCE_SECONDS = 10;
const LOST = 'The connection to the server is lost. Check that mmslr serve is running. '
  + 'This page keeps trying.';
const OLD_TOKEN = 'The server has a new token, since it was started again. '
  + 'Open the address that it printed.';

// The token comes after the # of the address, which a browser sends to nobody. All tabs share it,
// so an old tab goes on once a restarted server has opened a new one.
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!given) return;
  localStorage.setItem('token', given);
  history.replaceState(null, '', location.pathname);
}
const token = () => localStorage.getItem('token');
takeToken();
addEventListener('hashchange', takeToken);

/** The reply, or an Error with a message for the user, and any `status` of a refusal. */
export async function call(method, route, { query = {}, json, ...options } = {}) {
  const headers = token() ? { Authorization: `Bearer ${token()}` } : {};
  if (json) {
    headers['Content-Type'] = 'application/json';
    options.body = JSON.stringify(json);
  }
  let reply;
  try {
    reply = await fetch(`${route}?${new URLSearchParams(query)}`, { method, headers, ...options });
  } catch {
    // In the past tense, so that it is still true when the server is back.
    throw new Error('The server did not answer.');
  }
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({}));
  // A refusal that is not JSON comes from a proxy.
  const byProxy = reply.status === 413
    ? 'A proxy in front of the server refused it as too large.'
    : `The server answered ${reply.status}.`;
  throw Object.assign(new Error(error ?? byProxy), { status: error ? reply.status : undefined });
}

export const ask = async (...request) => (await call(...request)).json();

export function openSocket(route, query) {
  const address = new URL(route, location.href);
  address.protocol = address.protocol.replace('http', 'ws');
  address.search = new URLSearchParams(token() ? { ...query, token: token() } : query);
  return new WebSocket(address);
}

/** What /health last said. The document gets a `model` event whenever the model is another. */
export const health = {};
let known = '';
let asked = 0;

/** Resolves to whether the server answers. If it does not, the user has been told why. */
export async function checkServer() {
  const number = ++asked;
  let now;
  try {
    now = await ask('GET', 'health', { signal: AbortSignal.timeout(1000 * PATIENCE_SECONDS) });
  } catch (error) {
    const refusal = error.status === 401 && known ? OLD_TOKEN : error.message;
    notify('server', error.status ? refusal : LOST);
    return false;
  }
  notify('server');
  // An answer that was overtaken by a later question may be out of date.
  if (number < asked && known) return true;
  Object.assign(health, now);
  const state = `${now.started} ${now.revision}`;
  if (state !== known) {
    known = state;
    document.dispatchEvent(new Event('model'));
  }
  return true;
}

/** Another tab or program may change the signs, and the server may come back with another model. */
export async function watchServer() {
  document.addEventListener('visibilitychange', () => document.hidden || checkServer());
  for (;;) {
    if (!document.hidden || !known) await checkServer();
    await sleep(POLL_SECONDS);
  }
}
