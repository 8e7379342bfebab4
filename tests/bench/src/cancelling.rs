//! A cancellation of a large backlog. The run fails if its counts differ from what the receiver saw.

use std::time::{Duration, Instant};

use hyper::Method;
use serde_json::{Value, json};

use crate::Result;
use crate::figures::{Figures, millis, percentile};
use crate::isolation::{STEADY, steady_latencies};
use crate::load::Load;
use crate::receiver::Receiver;
use crate::server::Setup;
use crate::streams::{IN_BATCHES, consume_all, mode};

const SENDING_MODES: [&str; 3] = ["parallel", "ordered", "batched"];

/// Enough that 100,000 still wait in each mode once all are published.
const WRONG: Load = Load { events: 110_000, offset: 1_000_000, ..IN_BATCHES };
const RIGHT: Load = Load::of(1_000);

pub async fn in_every_mode(setup: &Setup, figures: &mut Figures) -> Result {
    let (server, receiver) = (setup.start()?, Receiver::start(None)?);
    let organization = server.add_organization("measured", json!({})).await?;
    for (index, name) in SENDING_MODES.into_iter().enumerate() {
        organization.add_endpoint(receiver.url(index), mode(name)).await?;
    }
    let (polled, since) =
        (organization.add_endpoint(Value::Null, mode("polling")).await?, jiff::Timestamp::now());
    receiver.delay(1_000);
    WRONG.publish(&organization).await?;

    let asked_at = Instant::now();
    let started = organization
        .call(Method::POST, "/v1/cancellations", json!({"since": since.to_string()}))
        .await?;
    let answered_at = Instant::now();
    receiver.delay(0);
    let path = format!("/v1/cancellations/{}", started["id"].as_str().ok_or("it has no id")?);
    let walk = async {
        loop {
            let shown = organization.connect().await?.get(&path).await?;
            if shown["status"] == "finished" {
                return Ok((shown, answered_at.elapsed()));
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    let neighbour = steady_latencies(&server, "neighbour", STEADY, 0);
    let ((counts, walked), neighbour, _) =
        tokio::try_join!(walk, neighbour, RIGHT.publish(&organization))?;

    let count = |field: &str| counts[field].as_u64().unwrap_or(0) as usize;
    if count("cancelled") + count("already_delivered") != 4 * WRONG.events {
        return Err(format!("the counts do not add up: {counts}").into());
    }
    let arrivals = receiver.take(count("already_delivered") + 3 * RIGHT.events).await?;
    consume_all(&mut organization.connect().await?, &polled, RIGHT.events).await?;

    let (wrong, right): (Vec<_>, Vec<_>) =
        arrivals.iter().partition(|it| it.sequence >= WRONG.offset);
    figures.add("until the 202, ms", millis(answered_at - asked_at));
    figures.add(
        "selected events that arrived after it",
        wrong.iter().filter(|it| it.at > answered_at).count() as f64,
    );
    figures.add("deliveries cancelled", count("cancelled") as f64);
    figures.add("until its counts were complete, s", walked.as_secs_f64());
    figures.add("another organization's p99 meanwhile, ms", percentile(&neighbour, 99));
    for (index, name) in SENDING_MODES.into_iter().enumerate() {
        let first = right.iter().find(|it| it.endpoint == index).ok_or("nothing arrived")?;
        figures.add(
            &format!("until a later event arrived, {name}, s"),
            (first.at - answered_at).as_secs_f64(),
        );
    }
    figures.add("peak memory, MB", server.peak_megabytes()?);
    Ok(())
}
