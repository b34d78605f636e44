'use strict';

const element = (id) => document.getElementById(id);
const folded = (text) => text.normalize('NFC').toLowerCase();
const sentences = [...element('sentences').tBodies[0].rows];
const texts = sentences.map((row) =>
  folded(`${row.cells[0].textContent} ${row.querySelector('.glosses').textContent}`));
// One for each column that follows the id.
const groups = [...document.querySelectorAll('#filters select')];
let confusion = null;

function hasConfusion(row) {
  return [...row.getElementsByClassName(confusion.kind)].some((edit) =>
    edit.firstChild.textContent === confusion.reference &&
    edit.lastChild.textContent === confusion.hypothesis);
}

function filter() {
  const words = folded(element('search').value).split(/\s+/);
  let shown = 0, errors = 0, glosses = 0;
  sentences.forEach((row, index) => {
    row.hidden = !(
      words.every((word) => texts[index].includes(word)) &&
      groups.every((group, column) =>
        !group.selectedIndex || group.value === row.cells[column + 1].textContent) &&
      (!element('errors-only').checked || row.dataset.errors > 0) &&
      (!confusion || hasConfusion(row)));
    if (row.hidden) return;
    shown += 1;
    errors += Number(row.dataset.errors);
    glosses += Number(row.dataset.glosses);
  });
  const [unit, name, count] = element('sentences').classList.contains('signs')
    ? ['clips', 'top-1', glosses - errors] : ['sentences', 'WER', errors];
  const score = glosses ? `, ${name} ${(100 * count / glosses).toFixed(2)}%` : '';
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
filter();
