// Posts each event to a Slack incoming webhook, as a heading and the data.
function handler(webhook) {
  const data = JSON.stringify(webhook.payload?.data ?? webhook.payload, null, 2);
  webhook.payload = {
    text: webhook.eventType,
    blocks: [
      { type: "header", text: { type: "plain_text", text: webhook.eventType } },
      {
        // Slack reads no markup in rich text, so data cannot mention a channel.
        type: "rich_text",
        elements: [
          { type: "rich_text_preformatted", elements: [{ type: "text", text: cut(data, 2900) }] },
        ],
      },
    ],
  };
  return webhook;
}

function cut(text, most) {
  return text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;
}
