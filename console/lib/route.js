// Addresses: #/SECTION/SUBJECT?QUERY. An address only ever shows something; it never acts.

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** @returns {import("./types.js").Route} */
export function currentRoute() {
  const [path, query] = location.hash.slice("#/".length).split("?");
  const [section, subject = ""] = path.split("/");
  return { section, subject: decoded(subject), query: new URLSearchParams(query) };
}

/**
 * @param {string} section
 * @param {string} [subject]
 * @param {Record<string, string>} [query]
 */
export function addressOf(section, subject = "", query = {}) {
  const search = String(new URLSearchParams(query));
  return `#/${section}${subject && `/${encodeURIComponent(subject)}`}${search && `?${search}`}`;
}
