// The server's signs and their takes. The document gets a `signs` event when they have changed.

import { notify } from './dom.js';
import { ask, health } from './server.js';

const RETRY_SECONDS = 2;

/** `signs` maps each gloss to its takes. `undo` names the change that can be undone. */
export const known = { signs: new Map(), undo: null };
let asked = 0;

export async function refreshSigns() {
  const number = ++asked;
  let reply = { takes: [], undo: null };
  try {
    if (health.enrolled) reply = await ask('GET', 'takes');
    notify('signs');
  } catch (error) {
    notify('signs', `The list of signs may be out of date. ${error.message}`);
    setTimeout(() => number === asked && refreshSigns(), 1000 * RETRY_SECONDS);
    return;
  }
  if (number < asked) return;
  known.undo = reply.undo;
  known.signs = new Map();
  for (const take of reply.takes) {
    if (!known.signs.has(take.gloss)) known.signs.set(take.gloss, []);
    known.signs.get(take.gloss).push(take);
  }
  document.dispatchEvent(new Event('signs'));
}

/** What is doubtful about a take, or ''. */
export function doubtOf({ unlike, like }) {
  if (like) return `looks like ${like}`;
  return unlike ? 'is unlike the others' : '';
}

document.addEventListener('model', refreshSigns);
