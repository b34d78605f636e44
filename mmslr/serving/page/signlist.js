// The list of taught signs: seeing their takes, and changing, downloading or loading them.

import { byId, chooseFiles, counted, glossText, make, notify } from './dom.js';
import { replay } from './replay.js';
import { download } from './saving.js';
import { call, checkServer, health } from './server.js';
import { doubtOf, known, refreshSigns } from './signs.js';

let opened = null; // the gloss whose takes are shown
// Each sign's entry is kept until the sign changes, so that it keeps its focus and its typing.
let entries = new Map();

export function openSign(gloss) {
  opened = gloss;
  showSigns();
}

/** Asks the server for a change, which can then be undone. `failure` starts the message if not. */
async function change(failure, ...request) {
  notify('teach');
  byId('teach-status').textContent = '';
  try {
    await call(...request);
  } catch (error) {
    notify('teach', `${failure} ${error.message}`);
    return;
  }
  await Promise.all([checkServer(), refreshSigns()]);
  // The button that was pressed has gone with what it changed.
  if (document.activeElement === document.body) byId(known.undo ? 'undo' : 'gloss').focus();
}

function signEntry(gloss, takes) {
  const doubts = takes.filter(doubtOf).length;
  const summary = make('summary', { className: 'entry' },
    glossText(gloss),
    doubts ? make('small', { className: 'doubt' }, `${doubts} to check`) : '',
    make('small', {}, counted(takes.length, 'take')));
  const details = make('details', {}, summary);
  details.ontoggle = () => {
    if (details.open && details.children.length === 1) {
      details.append(make('ol', { className: 'takes' }, ...takes.map(takeEntry)), nameForm(gloss));
    }
    if (details.open && opened !== gloss) openSign(gloss);
    else if (!details.open && opened === gloss) opened = null;
  };
  return make('li', {}, details);
}

function takeEntry(take, index) {
  const name = `take ${index + 1} of ${take.gloss}`;
  const onclick = () => change('The take is still there.', 'DELETE', `takes/${take.id}`);
  return make('li', { className: doubtOf(take) && 'doubt' },
    replay(take.id, name),
    make('small', {}, `Take ${index + 1} ${doubtOf(take)}`),
    make('button', { onclick, ariaLabel: `Take back ${name}` }, 'Take back'));
}

function nameForm(gloss) {
  const name = make('input', {
    value: gloss, required: true, dir: 'auto', ariaLabel: `New name for ${gloss}`,
  });
  name.maxLength = health.limits.gloss_characters;
  const rename = make('button', { className: 'rename' }, 'Rename');
  name.oninput = () => {
    const typed = name.value.trim().toLowerCase();
    const others = [...known.signs.keys()].filter((one) => one !== gloss);
    rename.textContent = others.some((one) => one.toLowerCase() === typed) ? 'Merge' : 'Rename';
  };
  const remove = make('button', { type: 'button', className: 'remove' }, 'Remove');
  remove.ariaLabel = `Remove ${gloss}`;
  const query = { gloss };
  remove.onclick = () => change(`${gloss} is still there.`, 'DELETE', 'signs', { query });
  const onsubmit = (event) => {
    event.preventDefault();
    opened = name.value.trim();
    change(`${gloss} keeps its name.`, 'PATCH', 'signs', { query: { gloss, to: opened } });
  };
  return make('form', { className: 'row', onsubmit }, name, rename, remove);
}

function showSigns() {
  const list = byId('signs');
  const before = entries;
  entries = new Map();
  for (const [gloss, takes] of known.signs) {
    const key = JSON.stringify(takes);
    const entry = before.get(key) ?? signEntry(gloss, takes);
    entries.set(key, entry);
    const isNewlyOpen = gloss === opened && !entry.firstChild.open;
    entry.firstChild.open = gloss === opened;
    if (isNewlyOpen) requestAnimationFrame(() => { list.scrollTop = entry.offsetTop; });
  }
  for (const [key, entry] of before) if (!entries.has(key)) entry.remove();
  [...entries.values()].forEach((entry, index) => {
    if (list.children[index] !== entry) list.insertBefore(entry, list.children[index] ?? null);
  });
  byId('undoing').hidden = !known.undo;
  byId('undoing').firstElementChild.textContent = known.undo;
  byId('download-signs').hidden = byId('download-hint').hidden = !known.signs.size;
  byId('download-app').hidden = !known.signs.size || !health.cuts_takes;
}

async function save(format, name) {
  notify('teach');
  try {
    download(await (await call('GET', 'signs/file', { query: { format } })).blob(), name);
  } catch (error) {
    notify('teach', `Nothing was downloaded. ${error.message}`);
  }
}

document.addEventListener('signs', showSigns);
byId('undo').onclick = () => change('Nothing was undone.', 'POST', 'undo');
byId('download-signs').onclick = () => save('pth', 'signs.pth');
byId('download-app').onclick = () => save('onnx', 'app.onnx');
byId('load-signs').onclick = async () => {
  const [file] = await chooseFiles('.pth');
  change(`${file.name} was not loaded.`, 'POST', 'signs/file', { body: file });
};
