// The parts of the API's answers that the dashboard reads. Only the type checker sees this file.

/** JSON kept as text, because parsing it would round large numbers and reorder keys. */
type JsonText = string;

interface Page<Row> {
  data: Row[];
  next_cursor: string | null;
  prev_cursor: string | null;
}

interface Identity {
  operator: boolean;
  all_organizations: boolean;
  organization_id: string | null;
  scopes: string[];
  expires_at: string | null;
  receives_operations: boolean;
}

interface Organization {
  id: string;
  name?: string;
  policy: { preset: string };
  receives_operations: boolean;
  created_at: string;
}

interface PolicyOverrides {
  timeout_seconds?: number;
  retry_delays_seconds?: number[];
  jitter?: number;
  throttle_floor_seconds?: number;
  svix_headers?: boolean;
  hold_after_failures?: number | null;
}

interface Endpoint {
  id: string;
  organization_id: string;
  /** A polling endpoint has none. */
  url?: string;
  destination?: object | null;
  description?: string;
  events: string[];
  channels: string[];
  status: "active" | "degraded" | "paused";
  consecutive_failures: number;
  failing_since: string | null;
  missed_since: string | null;
  paused_at: string | null;
  pause_reason: "manual" | "failing_too_long" | "too_many_failures" | "gone" | null;
  match: JsonText | null;
  headers: Record<string, string>;
  rate_limit_per_second: number | null;
  signing: "hmac" | "ed25519";
  public_key?: string;
  policy: PolicyOverrides | null;
  created_at: string;
}

interface Stats {
  sample_size: number;
  counts: Record<Delivery["status"], number>;
  success_rate: number | null;
  latency_ms: { p50: number; p95: number; p99: number } | null;
}

/** What came back from a receiver. */
interface Outcome {
  response_status_code: number | null;
  response_body?: string;
  response_duration_ms: number;
  failure_reason?:
    | "timeout"
    | "dns"
    | "connection"
    | "tls"
    | "address_refused"
    | "authentication"
    | "transformation";
  /** Why no status came back. */
  error?: string;
}

interface TestResult extends Outcome {
  status: "delivered" | "failed";
}

interface Attempt extends Outcome {
  id: string;
  event_id: string;
  event_type: string;
  status: "delivered" | "failed";
  url: string;
  attempted_at: string;
  trigger: "automatic" | "replay" | "manual";
  request_headers: Record<string, string>;
}

interface Delivery {
  event_id: string;
  webhook_id: string;
  event_type: string;
  status: "pending" | "retrying" | "delivered" | "failed";
  failure_reason?:
    | "retries_exhausted"
    | "endpoint_inactive"
    | "payload_erased"
    | "skipped"
    | "expired"
    | "endpoint_unavailable";
  attempts_used: number;
  attempts_allowed: number;
  attempts_total: number;
  last_response: Outcome | null;
  next_attempt_at: string | null;
  created_at: string;
  settled_at: string | null;
}

interface DeliveryDetail extends Delivery {
  payload: JsonText | null;
  /** Newest first. */
  attempts: Attempt[];
}

interface Replay {
  id: string;
  status: "queued" | "running" | "finished";
  since: string;
  until: string;
  queued: number;
  skipped: number;
  next_since: string | null;
  reason?: "endpoint_paused";
}

interface PublishedEvent {
  id: string;
  type: string;
  timestamp: string;
  tags: string[];
  envelope: boolean;
  delivery_count: number;
  created_at: string;
  payload_erased: boolean;
}

interface EventDetail extends PublishedEvent {
  data: JsonText | null;
  deliveries: Delivery[];
}

interface EventType {
  type: string;
  description?: string;
  schema: JsonText | null;
  example: JsonText | null;
  deprecated: boolean;
  archived: boolean;
}
