// The theme and the diff layout. They are attributes of the root element, and outlast a reload.

const root = document.documentElement;

export const preference = (name) => root.dataset[name];

export function prefer(name, value) {
  root.dataset[name] = value;
  try {
    localStorage.setItem(name, value);
  } catch {
    // Storage is blocked, so the choice lasts as long as the page.
  }
}

try {
  for (const name of ["theme", "layout"]) if (localStorage[name]) root.dataset[name] = localStorage[name];
} catch {
  // As above.
}
