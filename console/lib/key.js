// The key. It is never in a cookie, so no other site can have the browser send it, nor in an
// address or in lasting storage.

const STORED_AS = "toolgate-key";

/** A browser may be set to refuse all storage. */
function withTabStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

let key = withTabStorage((storage) => storage.getItem(STORED_AS)) ?? "";

export const hasKey = () => key !== "";
export const authorization = () => `Bearer ${key}`;

/** @param {string} given */
export function useKey(given) {
  key = given;
}

/** So that it outlasts a reload. */
export function keepKeyInTab() {
  withTabStorage((storage) => storage.setItem(STORED_AS, key));
}

export function forgetKey() {
  key = "";
  withTabStorage((storage) => storage.removeItem(STORED_AS));
}
