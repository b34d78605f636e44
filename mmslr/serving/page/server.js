// Calls to the server.

import { notify, sleep } from './dom.js';

const RETRY_SECONDS = 2;

// The token comes after the # of the address, which a browser sends to nobody.
const given = new URLSearchParams(location.hash.slice(1)).get('token');
if (given) {
  sessionStorage.setItem('token', given);
  history.replaceState(null, '', location.pathname);
}
const token = sessionStorage.getItem('token');
addEventListener('hashchange', () => location.reload());

/** The reply, or an Error whose message is for the user. */
export async function call(method, route, { query = {}, ...options } = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  let reply;
  try {
    reply = await fetch(`${route}?${new URLSearchParams(query)}`, { method, headers, ...options });
  } catch {
    throw new Error('The connection to the server is lost. Check that mmslr serve is running.');
  }
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({}));
  throw new Error(error ?? `The server answered ${reply.status}. Try again shortly.`);
}

export function openSocket(route, query) {
  const address = new URL(route, location.href);
  address.protocol = address.protocol.replace('http', 'ws');
  address.search = new URLSearchParams(token ? { ...query, token } : query);
  return new WebSocket(address);
}

/** What /health last said. The document gets a `health` event with each answer. */
export const health = {};

/** Asks until the server answers, and meanwhile tells the user why it does not. */
export async function reachServer() {
  for (;;) {
    try {
      Object.assign(health, await (await call('GET', 'health')).json());
      break;
    } catch (error) {
      notify('server', `${error.message} This page keeps trying.`);
      await sleep(RETRY_SECONDS);
    }
  }
  notify('server');
  document.dispatchEvent(new Event('health'));
}
