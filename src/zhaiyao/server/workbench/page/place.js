// Where the user is, kept in the address after its #, so that a reload comes back to it.

/** Return `{ project, sheet, view, row, upload, add, teach }`, or those of them that the address has. */
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const linkTo = (fields) => `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;

export function goTo(fields) {
  location.hash = linkTo(fields);
}

/** Change the address without leaving the screen, or adding to the browser's history. */
export function note(fields) {
  history.replaceState(null, "", linkTo({ ...place(), ...fields }));
}
