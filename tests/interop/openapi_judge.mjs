// Has openapi-backend judge a request by the operation as its document wrote it.
import assert from "node:assert/strict";

import { OpenAPIBackend } from "openapi-backend";
import qs from "qs";

const target = (document, reference) =>
  reference
    .split("/")
    .slice(1)
    .reduce((node, key) => node[decodeURIComponent(key).replaceAll("~1", "/")], document);
const follow = (document, node) =>
  node?.$ref ? follow(document, target(document, node.$ref)) : node;

// The validator reads only OpenAPI 3.
function upgraded(operation, parameters) {
  const STYLES = { ssv: "spaceDelimited", pipes: "pipeDelimited" };
  const schemaOf = ({ type, items, enum: values }) =>
    type === "file"
      ? { type: "string" }
      : { type, ...(items && { items }), ...(values && { enum: values }) };
  const fields = parameters.filter((each) => each.in === "formData");
  const form = fields.length > 0 && {
    schema: {
      properties: Object.fromEntries(fields.map((field) => [field.name, schemaOf(field)])),
      required: fields.filter((field) => field.required).map((field) => field.name),
    },
  };
  const body = parameters.find((each) => each.in === "body") ?? form;
  return {
    parameters: parameters
      .filter((each) => each.in !== "body" && each.in !== "formData")
      .map((each) => ({
        name: each.name,
        in: each.in,
        required: each.required,
        schema: schemaOf(each),
        ...(each.type === "array" && {
          explode: each.collectionFormat === "multi",
          style: STYLES[each.collectionFormat],
        }),
      })),
    requestBody: body && { required: body.required, content: { "*/*": { schema: body.schema } } },
  };
}

export function operationAt(document, method, path) {
  const item = document.paths[path];
  const operation = item[method];
  const declared = [...(item.parameters ?? []), ...(operation.parameters ?? [])];
  const byName = declared
    .map((each) => follow(document, each))
    .map((each) => [each.in + each.name, each]);
  // OpenAPI says to ignore these, and a fragment is never sent.
  const isIgnored = (each) =>
    each.in === "header" && /^(accept|authorization|content-type)$/i.test(each.name);
  const parameters = [...new Map(byName).values()].filter((each) => !isIgnored(each));
  const own = document.swagger
    ? upgraded(operation, parameters)
    : { parameters, requestBody: follow(document, operation.requestBody) };
  return { document, method, path: path.split("#")[0], ...own };
}

// It decodes no label or matrix, an object only as a deepObject, and makes an array of whatever is
// not exploded. Unit tests cover the rest.
function canJudge(document, { style, explode, schema, in: place }) {
  const { type } = follow(document, schema) ?? {};
  return (
    !["label", "matrix"].includes(style) &&
    (type !== "object" || style === "deepObject") &&
    (type === "array" ? place !== "cookie" : place !== "query" || explode !== false)
  );
}

export function argumentsBeyondJudging({ document, parameters, requestBody }) {
  const encodings = Object.values(requestBody?.content ?? {}).flatMap((media) =>
    Object.values(media.encoding ?? {}),
  );
  const isDelimited = encodings.some(({ style }) => style && style !== "deepObject");
  const names = parameters.filter((each) => !canJudge(document, each)).map(({ name }) => name);
  return isDelimited ? [...names, "body"] : names;
}

// A document of one operation and what it refers to, since whole ones take seconds.
function excerpt({ document, method, path, parameters }, requestBody) {
  const schemas = {};
  const names = new Map();
  const copy = (node) =>
    JSON.parse(JSON.stringify(node), function (key, value) {
      if (key === "$ref" && typeof value === "string") {
        if (!names.has(value)) {
          names.set(value, `s${names.size}`);
          schemas[names.get(value)] = copy(target(document, value));
        }
        return `#/components/schemas/${names.get(value)}`;
      }
      // Its Ajv knows nothing of discriminators or readOnly, and refuses nullable without a type.
      if (value?.discriminator && value.oneOf) {
        return { ...value, oneOf: undefined, anyOf: value.oneOf };
      }
      if (value?.required?.filter) {
        const readOnly = (name) => value.properties?.[name]?.readOnly;
        value.required = value.required.filter((name) => !readOnly(name));
      }
      return key === "nullable" && !this.type ? undefined : value;
    });
  // Its router takes the last slash off a request, but not off a template.
  const paths = {
    [path.replace(/(.)\/$/, "$1")]: {
      [method]: copy({ operationId: "it", parameters, requestBody }),
    },
  };
  return { openapi: "3.0.3", info: { title: "", version: "" }, paths, components: { schemas } };
}

async function fieldsOf({ headers, body }) {
  const form = await new Response(body, { headers }).formData();
  const pairs = await Promise.all(
    [...form].map(async ([name, value]) => [name, value.text ? await value.text() : value]),
  );
  const limits = { depth: 20, parameterLimit: Infinity };
  return qs.parse(new URLSearchParams(pairs).toString(), limits);
}

// A form has no types: the value that was given says how to read each field back.
function retyped(field, given) {
  if (typeof field === "string" && typeof given !== "string" && !Array.isArray(given)) {
    return JSON.parse(field);
  }
  if (Array.isArray(given)) {
    return [field ?? []].flat().map((item, index) => retyped(item, given[index]));
  }
  if (given?.constructor === Object) {
    return Object.fromEntries(
      Object.keys(given).map((key) => [key, retyped(field?.[key], given[key])]),
    );
  }
  return given === null ? null : field;
}

async function bodyOf(request, given) {
  const type = request.headers["content-type"] ?? "";
  if (/json|yaml/.test(type)) {
    assert.deepEqual(JSON.parse(request.body), given);
    return given;
  }
  if (/form/.test(type)) {
    const fields = retyped(await fieldsOf(request), given);
    const decoded = (value) => JSON.stringify(value).replaceAll("aGVsbG8=", "hello");
    assert.equal(decoded(fields), decoded(given));
    return fields;
  }
  assert.ok([given, "hello"].includes(request.body.toString()));
  return undefined;
}

export async function judge(operation, request, given) {
  const content = operation.requestBody?.content ?? {};
  const type = request.headers["content-type"]?.split(";")[0];
  const media = content[type] ?? content["*/*"];
  assert.ok(
    given.body === undefined ? !operation.requestBody?.required : media,
    `a body of ${type}`,
  );
  const body = given.body === undefined ? undefined : await bodyOf(request, given.body);
  const requestBody = body === undefined ? undefined : { content: { "application/json": media } };
  const validator = new OpenAPIBackend({
    definition: excerpt(operation, requestBody),
    quick: true,
    ajvOpts: {
      strict: false,
      validateFormats: false,
      validateSchema: false,
      meta: false,
      code: { optimize: false },
      inlineRefs: false,
    },
  });
  await validator.init();
  const [path, query] = request.url.split("?");
  assert.equal(path.endsWith("/"), operation.path.endsWith("/"));
  const headers = {
    ...request.headers,
    ...(requestBody && { "content-type": "application/json" }),
  };
  const asked = {
    method: request.method,
    path,
    query,
    headers,
    body: typeof body === "string" ? JSON.stringify(body) : body,
  };
  assert.equal(validator.validateRequest(asked).errors, null);

  const parsed = validator.router.parseRequest(asked, validator.getOperation("it"));
  const places = {
    path: parsed.params,
    query: parsed.query,
    header: parsed.headers,
    cookie: parsed.cookies,
  };
  for (const { name, in: place } of operation.parameters.filter((each) => each.name in given)) {
    const value = given[`${place}_${name}`] ?? given[name];
    const arrived = places[place][place === "header" ? name.toLowerCase() : name];
    // Node reads a header as Latin-1.
    const text = place === "header" ? Buffer.from(`${arrived}`, "latin1").toString() : arrived;
    assert.deepEqual(
      place === "header" ? text : retyped(text, value),
      place === "header" ? `${value}` : value,
    );
  }
}
