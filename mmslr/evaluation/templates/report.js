'use strict';

const element = (id) => document.getElementById(id);
const folded = (text) => text.normalize('NFC').toLowerCase();
const sentences = [...element('sentences').tBodies[0].rows];
const ids = sentences.map((row) => folded(row.cells[0].textContent));
// With a space on each side of every word, so that IX is not found in IX-1P.
const glosses = sentences.map((row) => {
  const names = [...row.querySelectorAll('.glosses bdi')].map((name) => name.textContent);
  return folded(` ${names.join(' ')} `);
});
// One for each column that follows the id.
const groups = [...document.querySelectorAll('#filters select')];
let confusion = null;

function hasConfusion(row) {
  return [...row.getElementsByClassName(confusion.kind)].some((edit) =>
    edit.firstChild.textContent === confusion.reference &&
    edit.lastChild.textContent === confusion.hypothesis);
}

// A typed word is a whole gloss, or the start of glosses if it ends in *, or else a part of an id.
function testFor(word) {
  const gloss = word.endsWith('*') ? ` ${word.slice(0, -1)}` : ` ${word} `;
  if (glosses.some((own) => own.includes(gloss))) return (row) => glosses[row].includes(gloss);
  return (row) => ids[row].includes(word);
}

function filter() {
  const tests = folded(element('search').value).split(/\s+/).filter(Boolean).map(testFor);
  let shown = 0, errors = 0, signed = 0;
  sentences.forEach((row, index) => {
    row.hidden = !(
      tests.every((test) => test(index)) &&
      groups.every((group, column) =>
        !group.selectedIndex || group.value === row.cells[column + 1].textContent) &&
      (!element('errors-only').checked || row.dataset.errors > 0) &&
      (!confusion || hasConfusion(row)));
    if (row.hidden) return;
    shown += 1;
    errors += Number(row.dataset.errors);
    signed += Number(row.dataset.glosses);
  });
  const [unit, name, count] = element('sentences').classList.contains('signs')
    ? ['clips', 'top-1', signed - errors] : ['sentences', 'WER', errors];
  const score = signed ? `, ${name} ${(100 * count / signed).toFixed(2)}%` : '';
  element('shown').textContent = `${shown} of ${sentences.length} ${unit}${score}`;
}

function showConfusion(chosen) {
  confusion = chosen;
  element('confusion').hidden = !chosen;
  if (chosen) {
    element('confusion').textContent = `${chosen.reference || '–'} → ${chosen.hypothesis || '–'} ×`;
    element('filters').scrollIntoView();
  }
  filter();
}

function sortBy(heading) {
  const body = heading.closest('table').tBodies[0];
  const numeric = heading.classList.contains('number');
  // The first click puts the worst on top.
  const descending = heading.ariaSort ? heading.ariaSort === 'ascending' : numeric;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = numeric ? (a, b) => (Number(a) || 0) - (Number(b) || 0) : collator.compare;
  const rows = [...body.rows].map((row) => [row.cells[heading.cellIndex].textContent, row]);
  rows.sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b)));
  body.replaceChildren();
  for (const [, row] of rows) body.append(row);
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = descending ? 'descending' : 'ascending';
}

for (const button of document.querySelectorAll('th button')) {
  button.addEventListener('click', () => sortBy(button.parentNode));
}
for (const button of document.querySelectorAll('.confusions td button')) {
  button.addEventListener('click', () =>
    showConfusion({ ...button.closest('table').dataset, ...button.closest('tr').dataset }));
}
element('confusion').addEventListener('click', () => showConfusion(null));
element('filters').addEventListener('input', filter);
// After Back, a browser restores the filters just before this, with no input event.
addEventListener('pageshow', () => setTimeout(filter));
filter();
