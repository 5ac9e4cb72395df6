// Shortens the names of functions so that a function's own name is the last thing to go.

const LONG = 60;

/**
 * Empties the outermost brackets of a kind. One that follows "operator" is part of a name, and one
 * that starts a name holds Rust's type and trait.
 * @param {string} name
 * @param {string} open
 * @param {string} close
 */
function elide(name, open, close) {
  let [result, depth] = ["", 0];
  for (let i = 0; i < name.length; i++) {
    const letter = name[i];
    const isSign = /operator[<>=-]*$/.test(result.slice(-11)) && !depth && open === "<";
    if (letter === open && !isSign && (depth || /[\w>)\]]$/.test(result.slice(-1)))) {
      if (!depth++) result += name[i + 1] === close ? open : `${open}…`;
    } else if (letter === close && depth && name[i - 1] !== "-") {
      if (!--depth) result += close;
    } else if (!depth) result += letter;
  }
  return depth ? name : result;
}

/**
 * The scopes, and the function's own name with all that follows it.
 * @param {string} name
 * @param {number} [room] in letters, past which brackets are emptied
 * @returns {[string, string]}
 */
export function splitName(name, room = LONG) {
  if (name.length > room) name = elide(name, "<", ">");
  if (name.length > room) name = elide(name, "(", ")");
  let start = 0;
  for (let i = 0, depth = 0; i < name.length && !name.startsWith("operator", start); i++) {
    if ("<([".includes(name[i])) depth++;
    else if (">)]".includes(name[i])) depth--;
    // A closure has no name of its own, so it keeps its function's.
    else if (!depth && name.startsWith("::", i) && name[i + 2] !== "{") start = i + 2;
  }
  return [name.slice(0, start), name.slice(start)];
}

/**
 * @param {string} name
 * @param {number} room in letters
 */
export function fitName(name, room) {
  if (name.length <= room) return name;
  const [scopes, own] = splitName(name, room);
  if (scopes.length + own.length <= room) return scopes + own;
  if (own.length >= room) return own.length > room ? `${own.slice(0, room - 1)}…` : own;
  return `…${scopes.slice(scopes.length - (room - own.length - 1))}${own}`;
}

/**
 * What comes before the last separator, and the rest: a line's number, or a thread's.
 * @param {string} text
 * @param {string} separator
 */
export function splitAtLast(text, separator) {
  const at = Math.max(text.lastIndexOf(separator), 0);
  return [text.slice(0, at), text.slice(at)];
}
