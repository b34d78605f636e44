// Files for the user to keep.

import { make } from './dom.js';
import { call } from './server.js';

export function download(content, name) {
  const href = URL.createObjectURL(content);
  make('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `format` is eaf, srt or vtt. The file is named for the video. */
export async function saveGlosses(glosses, video, format) {
  const body = JSON.stringify({ glosses });
  const reply = await call('POST', 'export', { query: { format }, body });
  const content = format === 'eaf' ? linked(await reply.text(), video) : await reply.blob();
  download(content, `${video.name.replace(/\.[^.]*$/, '')}.${format}`);
}

/** ELAN then finds the video in the same folder. The server never learns its name. */
function linked(text, video) {
  const eaf = new DOMParser().parseFromString(text, 'application/xml');
  const link = eaf.createElement('MEDIA_DESCRIPTOR');
  link.setAttribute('MEDIA_URL', `file:///${encodeURIComponent(video.name)}`);
  link.setAttribute('RELATIVE_MEDIA_URL', `./${video.name}`);
  link.setAttribute('MIME_TYPE', video.type.split(';')[0] || 'video/*');
  eaf.querySelector('HEADER').prepend(link);
  return new Blob([new XMLSerializer().serializeToString(eaf)]);
}
