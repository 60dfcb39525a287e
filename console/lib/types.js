// The shapes that several files share. docs/api.md has those of the gateway's answers.

/**
 * @typedef {object} Identity  Whose key is in use.
 * @property {string} caller
 * @property {?string} caller_name
 * @property {string[]} scopes
 * @property {string[]} groups
 * @property {string} version
 * @property {boolean} healthy
 *
 * @typedef {{section: string, subject: string, query: URLSearchParams}} Route
 * @typedef {{me: Identity, route: Route, signal: AbortSignal}} Visit  `signal` ends with it.
 * @typedef {{element: Element, select?: (subject: string) => void}} Page
 *   One that has `select` stays while the address moves within its section.
 * @typedef {{name: string, title: string, scope: string, open: (visit: Visit) => Page}} Section
 *
 * @typedef {Node | string | number | false | null | undefined | Child[]} Child
 * @typedef {"good" | "warn" | "bad" | "info" | "plain"} Tone
 * @typedef {Record<string, any>} Answer  An object from the gateway.
 *
 * @typedef {object} Row  One line of a diff.
 * @property {"same" | "added" | "removed" | "note"} kind
 * @property {string} text
 * @property {number} [before]  its number in the old text
 * @property {number} [after]
 */
export {};
