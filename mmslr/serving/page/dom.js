// Small parts of the page. A gloss only ever goes in as text.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// <bdi> keeps a right-to-left gloss from reordering its neighbours.
export const glossText = (gloss) => make('bdi', {}, gloss);

/** Large words are made smaller as they get longer, so that they fit a phone. */
export function fitted(element) {
  element.style.setProperty('--letters', element.textContent.length);
  return element;
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** The cells of a timed gloss in a list. */
export function glossCells({ gloss, start, confidence }) {
  const tenths = Math.round(start * 10);
  const seconds = ((tenths % 600) / 10).toFixed(1).padStart(4, '0');
  return [
    make('small', {}, `${Math.floor(tenths / 600)}:${seconds}`),
    glossText(gloss),
    make('small', { title: 'Confidence' }, percent(confidence)),
  ];
}

const notices = new Map();

/** Shows one message for each topic. With no message, it takes that topic's away. */
export function notify(topic, message = '') {
  if (notices.get(topic)?.textContent === message) return;
  notices.get(topic)?.remove();
  notices.delete(topic);
  if (!message) return;
  const notice = make('p', { className: 'notice' }, message);
  notices.set(topic, notice);
  byId('notices').append(notice);
  notice.scrollIntoView({ block: 'nearest' });
}

/** Resolves to the files that the user picks, or never. */
export function chooseFiles(accept, multiple = false) {
  const input = make('input', { type: 'file', accept, multiple });
  return new Promise((resolve) => {
    input.onchange = () => resolve([...input.files]);
    input.click();
  });
}

/** Setting a canvas's size takes new memory, even if the size is the same. */
export function resize(canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

export const sleep = (seconds) => new Promise((wake) => setTimeout(wake, 1000 * seconds));
