// A queue, a bus or a bucket in place of a URL.

import { when } from "../../forms/fields.js";
import { secretField, selectField, textField } from "../../forms/inputs.js";
import { h } from "../../ui/dom.js";

/** @type {[string, string][]} */
const TYPES = [
  ["", "The URL above"],
  ["sqs", "An Amazon SQS queue"],
  ["eventbridge", "An Amazon EventBridge bus"],
  ["s3", "An Amazon S3 bucket"],
];
/** @type {[string, string][]} */
const ACCESS = [
  ["role", "A role that we assume"],
  ["key", "An access key"],
];

/** @param {Endpoint["destination"]} saved */
export function destinationFields(saved = {}) {
  /** @type {(name: string, label: string, placeholder: string, hint?: string) => Content} */
  const part = (name, label, placeholder, hint) =>
    textField(`destination.${name}`, label, saved[name], {
      required: "This is needed.",
      placeholder,
      hint,
    });
  /** @type {(name: string, value: string, ...content: Content[]) => Content} */
  const only = (name, value, ...content) => when((typed) => typed(name) === value, content);
  const type = "destination.type";
  return [
    selectField(type, "Send events to", TYPES, { chosen: saved.type }),
    only(
      type,
      "sqs",
      part("queue_url", "Queue URL", "https://sqs.eu-west-1.amazonaws.com/111122223333/orders"),
    ),
    only(
      type,
      "eventbridge",
      part(
        "event_bus_arn",
        "Event bus ARN",
        "arn:aws:events:eu-west-1:111122223333:event-bus/orders",
      ),
    ),
    only(
      type,
      "s3",
      h(
        "div",
        "field-row",
        part("bucket", "Bucket", "my-bucket"),
        part("region", "Region", "eu-west-1"),
        textField("destination.prefix", "Prefix", saved.prefix, { placeholder: "Optional" }),
      ),
    ),
    when(
      (typed) => typed(type),
      selectField("uses.access", "Access by", ACCESS, { chosen: saved.access_key_id && "key" }),
      only(
        "uses.access",
        "role",
        part(
          "role_arn",
          "Role ARN",
          "arn:aws:iam::111122223333:role/webhooks",
          "Once saved, the settings show the external id for its trust policy.",
        ),
      ),
      only(
        "uses.access",
        "key",
        h(
          "div",
          "field-row",
          part("access_key_id", "Access key id", "AKIA…"),
          secretField(
            "destination.secret_access_key",
            "Secret access key",
            saved.secret_access_key,
            { required: "This is needed." },
          ),
        ),
      ),
    ),
  ];
}
