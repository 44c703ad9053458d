// Write src/generated from a server's OpenAPI document: `npm run generate -- URL_OR_FILE`.

import { mkdir, readFile, writeFile } from "node:fs/promises";
import openapiTS, { astToString } from "openapi-typescript";

const HEADER = "// Generated from the OpenAPI document by scripts/generate.js. Do not edit.\n\n";
const FOLDER = new URL("../src/generated/", import.meta.url);

async function load(source) {
  if (!/^https?:/.test(source)) return JSON.parse(await readFile(source, "utf8"));
  const response = await fetch(source);
  if (!response.ok) throw new Error(`${source} answered with status ${response.status}.`);
  return response.json();
}

const nameOf = (schema) => schema.$ref.split("/").at(-1);

function typeOf(schema) {
  if (schema.$ref) return `Schemas["${nameOf(schema)}"]`;
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.type === "string" || schema.type === "null") return schema.type;
  throw new Error(`Make this body a named schema: ${JSON.stringify(schema)}`);
}

/** Describe one operation: its member of `Client`, and its row of `ROUTES`. */
function describe(name, operation, schemas) {
  const request = operation.requestBody.content["application/json"].schema;
  const [[mediaType, { schema: response }]] = Object.entries(operation.responses[200].content);
  const fields = (response.$ref && schemas[nameOf(response)].properties) || {};
  // A page's items are its first list.
  const items = fields.next_offset && Object.keys(fields).find((f) => fields[f].type === "array");
  // Beside `where`, `metadata` is a filter too, and not something to store.
  const filters = schemas[nameOf(request)].properties.where && ["where", "metadata"];
  const readOnly = operation["x-read-only"];
  const types = `${typeOf(request)}, ${typeOf(response)}`;
  const remarks = `${operation.summary} ${operation.description}`.replace(/\s+/g, " ");
  return {
    path: name.split("/"),
    comment: `/** ${remarks.replaceAll("*/", "*\\/")} */`,
    type: items ? `Listing<${types}, "${items}">` : `Call<${types}>`,
    row: { name, readOnly, json: mediaType === "application/json", items, filters },
  };
}

/** Return the members of an interface, nested as the operations' paths are. */
function members(operations, depth) {
  const indent = "  ".repeat(depth + 1);
  return [...new Set(operations.map(({ path }) => path[depth]))].flatMap((key) => {
    const under = operations.filter(({ path }) => path[depth] === key);
    if (under.every(({ path }) => path.length > depth + 1)) {
      return [`${indent}${key}: {`, ...members(under, depth + 1), `${indent}};`];
    }
    if (under.length > 1) throw new Error(`${key} is both an operation and a group of them.`);
    return [indent + under[0].comment, `${indent}${key}: ${under[0].type};`];
  });
}

const [source] = process.argv.slice(2);
if (!source) throw new Error("Give the URL or file of /openapi.json.");
const document = await load(source);
const { schemas, responses } = document.components;
const operations = Object.entries(document.paths)
  .filter(([path]) => path.startsWith("/v1/"))
  .map(([path, { post }]) => describe(path.slice("/v1/".length), post, schemas));

const types = await openapiTS({ ...document, paths: {}, components: { schemas } });
const client = [
  'import type { Call, Listing, Route } from "../calls.js";',
  'import type { components } from "./schemas.js";',
  "",
  "/** The type of every request, response and record, by its name in the OpenAPI document. */",
  'export type Schemas = components["schemas"];',
  "",
  "export type ErrorCode =",
  `${Object.keys(responses).map((code) => `  | "${code}"`).join("\n")};`,
  "",
  "export interface Client {",
  ...members(operations, 0),
  "}",
  "",
  "export const ROUTES: Route[] = [",
  ...operations.map(({ row }) => `  ${JSON.stringify(row)},`),
  "];",
];
await mkdir(FOLDER, { recursive: true });
await writeFile(new URL("schemas.ts", FOLDER), HEADER + astToString(types));
await writeFile(new URL("client.ts", FOLDER), `${HEADER}${client.join("\n")}\n`);
