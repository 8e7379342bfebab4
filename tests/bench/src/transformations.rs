//! The Slack script, and its latency beside scripts that never end.

use std::time::Duration;

use serde_json::{Value, json};

use crate::Result;
use crate::figures::{Figures, millis, percentile};
use crate::load::Load;
use crate::receiver::Receiver;
use crate::server::Setup;

const SLACK: &str = include_str!("../../../functions/api/assets/transformations/slack.js");

/// Puts the event's number where the receiver looks for it.
const NUMBERING: &str = "
const toSlack = handler;
handler = (webhook) => {
  const metadata = { seq: webhook.payload.data.seq, event_type: webhook.eventType };
  toSlack(webhook).payload.metadata = metadata;
  return webhook;
};";

const STEADY: Load = Load { interval: Some(Duration::from_millis(10)), ..Load::of(600) };

/// An endpoint's settings.
pub fn to_slack() -> Value {
    json!({ "transformation": { "code": format!("{SLACK}{NUMBERING}") } })
}

pub async fn beside_looping_scripts(setup: &Setup, figures: &mut Figures) -> Result {
    let (server, policy) = (setup.start()?, json!({ "transformations": true }));
    let p99 = async |name: &str| -> Result<f64> {
        let receiver = Receiver::start(None)?;
        let organization = server.add_organization(name, policy.clone()).await?;
        organization.add_endpoint(receiver.url(0), to_slack()).await?;
        let sent = STEADY.publish(&organization).await?;
        let arrivals = receiver.take(STEADY.events).await?;
        let latencies = arrivals.iter().map(|it| millis(it.at - sent[it.sequence]));
        Ok(percentile(&Vec::from_iter(latencies), 99))
    };
    figures.add("p99 alone, ms", p99("before").await?);

    let unreached = Receiver::start(None)?;
    let looping = server.add_organization("looping", policy.clone()).await?;
    for endpoint in 0..10 {
        let settings = json!({ "transformation": { "code": "function handler() { for (;;); }" } });
        looping.add_endpoint(unreached.url(endpoint), settings).await?;
    }
    Load::of(100).publish(&looping).await?;
    figures.add("p99 beside them, ms", p99("beside").await?);
    figures.add("peak memory, MB", server.peak_megabytes()?);
    Ok(())
}
