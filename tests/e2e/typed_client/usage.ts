// Must compile against the types that openapi-typescript generates from /openapi.json.

import type { components } from "./api";

type Schemas = components["schemas"];

export const created: Schemas["NewEndpoint"] = {
  url: "https://example.com/webhooks",
  events: ["*"],
  match: {
    "/data/region": "eu",
    "/data/gift": null,
    "/data/total": { gte: 100, lt: 1000 },
    "/data/channels": { contains: "eu" },
    "/type": { in: ["a", "b"], prefix: "a", exists: true },
  },
};

export const cleared: Schemas["EndpointChanges"] = { match: null };

export const copied = ({ match }: Schemas["Endpoint"]): Schemas["EndpointChanges"] => ({ match });

// @ts-expect-error There is no such operator.
export const misspelt: Schemas["EndpointChanges"] = { match: { "/data/a": { like: "b" } } };

export const refusedAs = ({ error }: Schemas["ErrorAnswer"]): Schemas["ErrorName"] =>
  error.details?.[0].name ?? error.name;
