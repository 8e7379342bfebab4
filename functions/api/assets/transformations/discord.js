// Posts each event to a Discord webhook, as an embed with the data in a code block.
function handler(webhook) {
  const data = JSON.stringify(webhook.payload?.data ?? webhook.payload, null, 2);
  // A backtick would end the code block, and JSON has another spelling for it.
  const shown = data.replaceAll("`", "\\u0060").slice(0, 4000).toWellFormed();
  const fence = "```";
  webhook.payload = {
    embeds: [{ title: webhook.eventType, description: `${fence}json\n${shown}\n${fence}` }],
    allowed_mentions: { parse: [] },
  };
  return webhook;
}
