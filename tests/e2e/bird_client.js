// Drives Bird's npm client for test_bird_clients.py, which passes on standard input our URL, a key,
// an endpoint and the one request that was delivered to it.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import {
  BirdClient,
  BirdNotFoundError,
  BirdValidationError,
  BirdWebhookVerificationError,
} from "@messagebird/sdk";

const { baseUrl, apiKey, endpoint, request } = await json(process.stdin);
assert.match(baseUrl, /^http:\/\/(127\.0\.0\.1|localhost):/);
const { webhooks } = new BirdClient({ apiKey, baseUrl, maxRetries: 0 });

const { secret } = endpoint;
assert.equal(webhooks.unwrap(request.body, request.headers, { secret }).type, "order.created");
assert.throws(
  () => webhooks.unwrap(`${request.body} `, request.headers, { secret }),
  BirdWebhookVerificationError,
);
const attempts = await webhooks.attempts(endpoint.id, { limit: 10 });
assert.deepEqual(
  attempts.data.map((attempt) => [attempt.event_id, attempt.status]),
  [[request.headers["webhook-id"], "delivered"]],
);

const made = await webhooks.create({ url: endpoint.url, events: ["order.paid"] });
await webhooks.update(made.id, { description: "Payments" });
assert.equal((await webhooks.get(made.id)).description, "Payments");
assert.equal((await webhooks.test(made.id)).status, "delivered");
const rotated = await webhooks.rotateSecret(made.id);
assert.match(rotated.secret, /^whsec_/);
assert.notEqual(rotated.secret, made.secret);

const listed = [];
for await (const row of webhooks.list({ limit: 1 })) listed.push(row.id);
assert.deepEqual(listed, [made.id, endpoint.id]);

await webhooks.delete(made.id);
await assert.rejects(webhooks.get(made.id), BirdNotFoundError);
await assert.rejects(webhooks.create({ url: "hooks", events: ["*"] }), BirdValidationError);
