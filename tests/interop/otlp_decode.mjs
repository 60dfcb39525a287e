// Prints the spans of an ExportTraceServiceRequest, as OpenTelemetry's own generated code reads
// them: a JSON array, with ids in hex and with the attributes of span and resource as one object.
// Usage: node otlp_decode.mjs FILE
import { readFileSync } from "node:fs";
import root from "@opentelemetry/otlp-transformer/build/src/generated/root.js";

const { ExportTraceServiceRequest } = root.opentelemetry.proto.collector.trace.v1;
const decoded = ExportTraceServiceRequest.decode(readFileSync(process.argv[2]));
const request = ExportTraceServiceRequest.toObject(decoded, { longs: Number, enums: String });
const hex = (bytes) => Buffer.from(bytes ?? []).toString("hex");
const named = (pairs) =>
    Object.fromEntries(
        pairs.map(({ key, value }) => [key.replaceAll(".", "_"), Object.values(value)[0]]),
    );

const spans = request.resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans.flatMap((scope) =>
        scope.spans.map((span) => ({
            ...span,
            traceId: hex(span.traceId),
            spanId: hex(span.spanId),
            parentSpanId: hex(span.parentSpanId),
            attributes: named([...resource.attributes, ...span.attributes]),
        })),
    ),
);
console.log(JSON.stringify(spans));
