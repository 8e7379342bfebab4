//! Latency, alone and beside endpoints that hang, and an endpoint's rate limit.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::Result;
use crate::figures::{Figures, millis, percentile};
use crate::load::Load;
use crate::receiver::{HANG, Receiver};
use crate::server::{Server, Setup};

/// Long enough for two rounds of the standard policy's 5-second timeout.
pub const STEADY: Load = Load { interval: Some(Duration::from_millis(10)), ..Load::of(1_200) };

/// Long enough for the requests that hang for 30 seconds to time out, and for the next to start.
const NEIGHBOUR: Load = Load { interval: Some(Duration::from_millis(20)), ..Load::of(1_750) };

pub async fn latency(server: &Server, figures: &mut Figures) -> Result {
    let latencies = steady_latencies(server, "measured", STEADY, 0).await?;
    figures.add("p50, ms", percentile(&latencies, 50));
    figures.add("p99, ms", percentile(&latencies, 99));
    Ok(())
}

pub async fn beside_hanging_endpoints(setup: &Setup, figures: &mut Figures) -> Result {
    let (server, hanging) = (setup.start()?, Receiver::start(None)?);
    let alone = percentile(&steady_latencies(&server, "before", STEADY, 0).await?, 99);

    hanging.answer(HANG);
    let organization = server.add_organization("hanging", json!({})).await?;
    for endpoint in 0..50 {
        organization.add_endpoint(hanging.url(endpoint), json!({})).await?;
    }
    Load::of(1_000).publish(&organization).await?;
    let beside = percentile(&steady_latencies(&server, "beside", STEADY, 0).await?, 99);

    figures.add("p99 alone, ms", alone);
    figures.add("p99 beside them, ms", beside);
    figures.add("ratio", beside / alone);
    figures.add("requests that hung", hanging.count() as f64);
    figures.add("peak memory, MB", server.peak_megabytes()?);
    Ok(())
}

pub async fn beside_a_hanging_organization(setup: &Setup, figures: &mut Figures) -> Result {
    let (server, hanging) = (setup.start()?, Receiver::start(None)?);
    let quiet_p99s = async |phase: &str| -> Result<[f64; 2]> {
        let names = [format!("large-{phase}"), format!("slow-{phase}")];
        let (large, slow) = tokio::try_join!(
            steady_latencies(&server, &names[0], Load { padding: 20_000, ..NEIGHBOUR }, 0),
            steady_latencies(&server, &names[1], NEIGHBOUR, 200),
        )?;
        Ok([large, slow].map(|latencies| percentile(&latencies, 99)))
    };
    let alone = quiet_p99s("before").await?;

    hanging.answer(HANG);
    let organization = server.add_organization("hanging", json!({ "timeout_seconds": 30 })).await?;
    for endpoint in 0..100 {
        organization.add_endpoint(hanging.url(endpoint), json!({})).await?;
    }
    Load { padding: 200_000, ..Load::of(20) }.publish(&organization).await?;
    let beside = quiet_p99s("beside").await?;

    for (index, name) in ["20 KB events", "200 ms receiver"].into_iter().enumerate() {
        figures.add(&format!("{name}: p99 alone, ms"), alone[index]);
        figures.add(&format!("{name}: p99 beside it, ms"), beside[index]);
        figures
            .add(&format!("{name}: ratio (the goal is 3 or less)"), beside[index] / alone[index]);
    }
    figures.add("requests that hung", hanging.count() as f64);
    figures.add("peak memory, MB (the goal is under 150)", server.peak_megabytes()?);
    Ok(())
}

/// From the start of each publish to the arrival of its webhook, in milliseconds.
pub async fn steady_latencies(
    server: &Server,
    organization: &str,
    load: Load,
    receiver_millis: u64,
) -> Result<Vec<f64>> {
    let receiver = Receiver::start(None)?;
    receiver.delay(receiver_millis);
    let organization = server.add_organization(organization, json!({})).await?;
    organization.add_endpoint(receiver.url(0), json!({})).await?;
    let sent = load.publish(&organization).await?;
    let arrivals = receiver.take(load.events).await?;
    Ok(arrivals.iter().map(|arrival| millis(arrival.at - sent[arrival.sequence])).collect())
}

pub async fn rate_limit(setup: &Setup, figures: &mut Figures) -> Result {
    let (server, receiver) = (setup.start()?, Receiver::start(None)?);
    let organization = server.add_organization("limited", json!({})).await?;
    let settings = json!({ "rate_limit_per_second": 50 });
    let endpoint = organization.add_endpoint(receiver.url(0), settings).await?;
    let sent = Load::of(1_000).publish(&organization).await?;
    let arrivals = receiver.take(1_000).await?;

    let mut per_second = HashMap::<u64, u32>::new();
    for arrival in &arrivals {
        *per_second
            .entry(arrival.clock.duration_since(SystemTime::UNIX_EPOCH)?.as_secs())
            .or_default() += 1;
    }
    let last = arrivals.last().ok_or("nothing arrived")?;
    figures.add("seconds until the last arrived", (last.at - sent[0]).as_secs_f64());
    figures.add(
        "most arrivals in one clock second",
        per_second.into_values().max().unwrap_or(0).into(),
    );

    let (mut client, mut cursor, mut attempts) =
        (organization.connect().await?, String::new(), 0.0);
    loop {
        let page = client.get(&format!("{endpoint}/deliveries?limit=100{cursor}")).await?;
        let deliveries = page["data"].as_array().into_iter().flatten();
        attempts +=
            deliveries.filter_map(|delivery| delivery["attempts_used"].as_f64()).sum::<f64>();
        let Some(next) = page["next_cursor"].as_str() else { break };
        cursor = format!("&starting_after={next}");
    }
    figures.add("attempts used per delivery", attempts / 1_000.0);
    Ok(())
}
