// Fields for a tool's arguments, from its JSON Schema. What they hold is passed on as typed, for
// the gateway to judge.
import { fill, h } from "../lib/dom.js";
import { objectSource, prettyLines } from "../lib/json.js";
import { select } from "./basics.js";

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const LIMITS = ["minimum", "maximum", "maxLength", "maxItems", "pattern", "format"];

function checkedJson(text) {
  JSON.parse(text);
  return text;
}

function checkedNumber(text) {
  if (!NUMBER.test(text.trim())) {
    throw new Error("this must be a number");
  }
  return text.trim();
}

const textOr = (value) => (typeof value === "string" ? value : undefined);
const shownValue = (value) => textOr(value) ?? JSON.stringify(value);
const typeOf = ({ type }) =>
  [type]
    .flat()
    .filter((each) => textOr(each) && each !== "null")
    .join(" or ");

/** Generators write an optional value as a choice between it and null. */
function withoutNull(schema) {
  const choices = Array.isArray(schema.anyOf)
    ? schema.anyOf.filter((each) => each?.type !== "null")
    : [];
  return choices.length === 1 ? { ...choices[0], ...schema } : schema;
}

/** The control, and what makes JSON of its value. */
function controlFor(schema) {
  const type = typeOf(schema);
  const placeholder = shownValue(schema.default);
  const values = Array.isArray(schema.enum)
    ? schema.enum
    : type === "boolean"
      ? [true, false]
      : null;
  if (values) {
    const unset = ["", placeholder === undefined ? "Not set" : `Default (${placeholder})`];
    const options = values.map((value, i) => [String(i), shownValue(value)]);
    return [select([unset, ...options]), (index) => JSON.stringify(values[index])];
  }
  if (type === "integer" || type === "number") {
    return [h("input", { placeholder, autocomplete: "off" }), checkedNumber];
  }
  return type === "string"
    ? [h("textarea", { rows: 1, placeholder, spellcheck: "false" }), JSON.stringify]
    : [
        h("textarea.mono", { rows: 2, placeholder: placeholder ?? "JSON", spellcheck: "false" }),
        checkedJson,
      ];
}

let fieldCount = 0;

function field(name, [control, toJson], hint, about) {
  const id = `field-${fieldCount++}`;
  const fault = h("p.fault");
  control.id = id;
  control.setAttribute("aria-describedby", `${id}-about`);
  const label = h("div", h("label", { for: id }, name), h("span.muted", hint));
  const element = h(
    "div.field",
    label,
    control,
    h("div", { id: `${id}-about` }, fault, h("p.muted", about)),
  );

  function blame(message) {
    fill(fault, message);
    control.setAttribute("aria-invalid", String(message !== undefined));
  }

  function read() {
    blame();
    try {
      return control.value === "" ? undefined : toJson(control.value);
    } catch (error) {
      blame(error.message);
      control.focus();
      throw new Error(`Nothing was sent: see ${name}.`);
    }
  }
  return { name, element, control, blame, read };
}

/** @param {Record<string, any>} schema */
export function schemaForm(schema) {
  const required = Array.isArray(schema.required) ? schema.required : [];
  const fields = Object.entries(schema.properties ?? {}).map(([name, given]) => {
    const property = withoutNull(Object(given));
    const limits = LIMITS.filter((key) => key in property).map(
      (key) => `${key} ${shownValue(property[key])}`,
    );
    const hint = [required.includes(name) && "required", typeOf(property), ...limits].filter(
      Boolean,
    );
    return field(name, controlFor(property), hint.join(" · "), textOr(property.description));
  });
  const whole = field("Arguments", [
    h("textarea.mono", { rows: 6, spellcheck: "false" }),
    checkedJson,
  ]);
  const asJson = h("input", { type: "checkbox", onchange: switchOver });
  const place = h("div.stack");

  const fromFields = () =>
    objectSource(fields.map(({ name, read }) => [name, read()]).filter(([, value]) => value));

  function switchOver() {
    try {
      whole.control.value = prettyLines(fromFields()).join("\n");
    } catch {
      asJson.checked = false; // the field says what is wrong
    }
    const none = h("p.muted", "Its schema names no parameters.");
    fill(
      place,
      asJson.checked ? whole.element : fields.length ? fields.map(({ element }) => element) : none,
    );
  }
  switchOver();

  return {
    element: [place, h("label.check", asJson, "Edit as JSON")],
    /** @returns {string} the arguments' JSON; throws if a field holds none */
    read: () => (asJson.checked ? (whole.read() ?? "{}") : fromFields()),
    /** @param {{path: string, message: string}[]} errors */
    blame(errors) {
      for (const { name, blame } of fields) {
        blame(errors.find(({ path }) => path === `$.${name}`)?.message);
      }
    },
  };
}
