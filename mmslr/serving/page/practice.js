// Practising a chosen sign, and looking up an unknown one.

import { showResult } from './cues.js';
import { byId, glossText, make, percent } from './dom.js';
import { currentLesson, endLesson, Lesson } from './lesson.js';
import { replay } from './replay.js';
import { ask } from './server.js';
import { doubtOf, known } from './signs.js';

// Two people who make one sign differ by about 1.
const LARGE_DIFFERENCE = 4;

const chosen = byId('practised');

/** Shows a take's result on the picture, and keeps it in the panel. */
function tell(status, kind, words) {
  showResult(kind, words);
  byId(status).textContent = `${words}.`;
}

async function practise() {
  const lesson = new Lesson(byId('start-practice'), () => `Sign ${chosen.value}`);
  for await (const body of lesson.takes()) {
    const gloss = chosen.value;
    try {
      const verdict = await ask('POST', 'practice', { query: { gloss }, ...body });
      if (gloss === chosen.value) showVerdict(verdict, body.json.landmarks);
    } catch (error) {
      tell('practice-status', 'bad', `Not checked. ${error.message}`.slice(0, -1));
    }
  }
}

function showVerdict(verdict, tried) {
  const { gloss, matched, recognized_as: seen, differences, differs_most: most } = verdict;
  const faults = [most && `The ${most} differed most`, seen && `It looked like ${seen}`];
  if (matched) tell('practice-status', 'good', `That matched ${gloss}`);
  else if (seen === gloss) tell('practice-status', 'doubt', `Nearly. ${faults[0]}`);
  else tell('practice-status', 'bad', faults.filter(Boolean).join('. ') || `That was not ${gloss}`);
  byId('compared').children[1]?.remove();
  byId('compared').append(tile(tried, 'Your last try'));
  const rows = Object.entries(differences).map(([feature, value]) => make('li', {},
    make('label', { className: feature === most ? 'doubt' : '' },
      feature, make('progress', { max: LARGE_DIFFERENCE, value }))));
  byId('differences').hidden = !rows.length;
  byId('differences').lastElementChild.replaceChildren(...rows);
}

const tile = (take, words) => make('li', {}, replay(take, words), make('small', {}, words));

let shownExample = null;

function showExample() {
  const takes = known.signs.get(chosen.value) ?? [];
  const example = takes.find((take) => !doubtOf(take)) ?? takes[0];
  if (example?.id === shownExample) return;
  shownExample = example?.id;
  byId('compared').replaceChildren(...example ? [tile(example.id, 'Example')] : []);
  byId('differences').hidden = true;
  byId('practice-status').textContent = '';
}

async function lookUp() {
  for await (const body of new Lesson(byId('start-lookup'), () => 'Make one sign').takes()) {
    try {
      const { entries, none_of_these: none } = await ask('POST', 'lookup', body);
      byId('entries').replaceChildren(...entries.map(({ gloss, confidence, take }) => make('li', {},
        replay(take, `Example of ${gloss}`),
        make('span', { className: 'entry' },
          glossText(gloss), make('small', { title: 'Confidence' }, percent(confidence))))));
      if (none > 0.5) tell('lookup-status', 'doubt', `No sure match. Nearest: ${entries[0].gloss}`);
      else tell('lookup-status', 'good', entries[0].gloss);
    } catch (error) {
      tell('lookup-status', 'bad', `Not looked up. ${error.message}`.slice(0, -1));
    }
    // The hands are now free to scroll and to point.
    break;
  }
}

document.addEventListener('signs', () => {
  const { value } = chosen;
  chosen.replaceChildren(...[...known.signs.keys()].map((gloss) => new Option(gloss, gloss)));
  if (known.signs.has(value)) chosen.value = value;
  showExample();
  byId('entries').replaceChildren();
  byId('lookup-status').textContent = '';
});
chosen.onchange = showExample;
byId('practice').onsubmit = (event) => {
  event.preventDefault();
  if (currentLesson()) endLesson();
  else practise();
};
byId('start-lookup').onclick = () => (currentLesson() ? endLesson() : lookUp());
