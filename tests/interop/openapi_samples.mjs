// Seeded values for a JSON Schema, as a model might make them from a tool's definition.
const WORDS = ["plain", "two words", "a&b=c", "50%", "é中", "x+y", "q?#"];
const DEEPEST_OPTIONAL = 4;

export function seeded(seed) {
  const below = (bound) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * bound);
  };
  return { below, pick: (choices) => choices[below(choices.length)] };
}

const isObject = (value) => value?.constructor === Object;
// A form has no way to write an item without any.
const hasLeaves = (value) => Object(value) !== value || Object.values(value).some(hasLeaves);

export function sample(root, random) {
  function ofObject(schema, depth) {
    const wanted = (name) =>
      schema.required?.includes(name) || (depth < DEEPEST_OPTIONAL && random.below(depth + 2) < 2);
    const chosen = Object.entries(schema.properties ?? {}).filter(([name]) => wanted(name));
    return Object.fromEntries(chosen.map(([name, part]) => [name, of(part, depth + 1)]));
  }

  function ofArray(schema, depth) {
    const length = schema.minItems || 2;
    return Array.from({ length }, () => of(schema.items ?? {}, depth + 1)).filter(hasLeaves);
  }

  function ofType(schema, depth) {
    const implied = schema.properties ? "object" : schema.items ? "array" : undefined;
    switch ([schema.type ?? implied].flat()[0]) {
      case "object":
        return ofObject(schema, depth);
      case "array":
        return ofArray(schema, depth);
      case "integer":
      case "number":
        return schema.minimum ?? schema.maximum ?? 1 + random.below(99);
      case "boolean":
        return random.pick([true, false]);
      case "string":
        return schema.contentEncoding ? "aGVsbG8=" : random.pick(WORDS).slice(0, schema.maxLength);
      default:
        return undefined;
    }
  }

  function of(schema, depth) {
    if (depth > 12) {
      return null;
    }
    if (schema.enum || "const" in Object(schema)) {
      return schema.enum ? random.pick(schema.enum) : schema.const;
    }
    const choices = schema.oneOf ?? schema.anyOf;
    const others = [
      ...(schema.$ref ? [root.$defs[schema.$ref.split("/").at(-1)]] : []),
      ...(schema.allOf ?? []),
      ...(choices ? [random.pick(choices)] : []),
    ];
    const values = [ofType(schema, depth), ...others.map((other) => of(other, depth + 0.25))];
    const known = values.filter((value) => value !== undefined);
    return known.some(isObject)
      ? Object.assign({}, ...known.filter(isObject))
      : (known[0] ?? "any");
  }

  return of(root, 0);
}
