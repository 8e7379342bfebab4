// Posts each event to a Microsoft Teams workflow's webhook, as an Adaptive Card.
function handler(webhook) {
  const data = JSON.stringify(webhook.payload?.data ?? webhook.payload, null, 2);
  // Teams reads no Markdown in a TextRun, so data cannot become a link.
  const block = (run) => ({ type: "RichTextBlock", inlines: [{ type: "TextRun", ...run }] });
  const content = {
    type: "AdaptiveCard",
    version: "1.4",
    body: [
      block({ text: webhook.eventType, weight: "Bolder", size: "Medium" }),
      block({ text: data.slice(0, 6000).toWellFormed(), fontType: "Monospace" }),
    ],
  };
  webhook.payload = {
    type: "message",
    attachments: [{ contentType: "application/vnd.microsoft.card.adaptive", content }],
  };
  return webhook;
}
