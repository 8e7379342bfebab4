//! The stream modes: their rates, a waiting poll's delay, and a million events behind a blocked one.

use std::time::{Duration, Instant};

use hyper::Method;
use serde_json::{Value, json};

use crate::Result;
use crate::client::{Client, Organization};
use crate::figures::{Figures, millis, percentile};
use crate::load::Load;
use crate::receiver::{Receiver, sequences_in};
use crate::server::Setup;

pub const IN_BATCHES: Load = Load { batch: 100, ..Load::of(100_000) };
const OVER_KEYS: Load = Load { keys: 100, ..Load::of(20_000) };

pub fn mode(name: &str) -> Value {
    json!({"delivery": {"mode": name}})
}

/// Deliveries a second, from the first publish to the last arrival.
async fn rate(organization: &Organization, receiver: &Receiver, load: Load) -> Result<f64> {
    let sent = load.publish(organization).await?;
    let arrivals = receiver.take(load.events).await?;
    Ok(load.events as f64 / (arrivals.last().ok_or("nothing arrived")?.at - sent[0]).as_secs_f64())
}

pub async fn sending(setup: &Setup, figures: &mut Figures) -> Result {
    let cases = [
        ("ordered, 100 keys", "ordered", OVER_KEYS),
        ("ordered, one key", "ordered", Load { keys: 1, ..Load::of(5_000) }),
        ("batched, published in batches", "batched", IN_BATCHES),
    ];
    for (name, mode_name, load) in cases {
        let (server, receiver) = (setup.start()?, Receiver::start(None)?);
        let organization = server.add_organization("measured", json!({})).await?;
        organization.add_endpoint(receiver.url(0), mode(mode_name)).await?;
        figures.add(
            &format!("{name}: deliveries a second"),
            rate(&organization, &receiver, load).await?,
        );
    }
    Ok(())
}

/// Fetches and acknowledges one page. Returns its events' sequence numbers, and when it came.
async fn consume(client: &mut Client, endpoint: &str) -> Result<(Vec<usize>, Instant)> {
    let path = format!("{endpoint}/messages?limit=1000&wait_seconds=20");
    let page = client.call(Method::GET, &path, String::new()).await?;
    let (page, at) = (str::from_utf8(&page)?, Instant::now());
    let (_, cursor) = page.rsplit_once(r#""cursor":"#).ok_or("a page has no cursor")?;
    client
        .call(
            Method::POST,
            &format!("{endpoint}/messages/acknowledge"),
            format!(r#"{{"cursor":{cursor}"#),
        )
        .await?;
    Ok((sequences_in(page)?, at))
}

/// When each of the next `count` events came, by its sequence number.
pub async fn consume_all(
    client: &mut Client,
    endpoint: &str,
    count: usize,
) -> Result<Vec<Instant>> {
    let mut arrivals = Vec::new();
    while arrivals.len() < count {
        let (sequences, at) = consume(client, endpoint).await?;
        if sequences.is_empty() {
            return Err(format!("only {} of {count} were polled", arrivals.len()).into());
        }
        arrivals.extend(sequences.into_iter().map(|sequence| (sequence, at)));
    }
    arrivals.sort();
    if !arrivals.iter().map(|(sequence, _)| *sequence).eq(0..count) {
        return Err("an event was polled twice".into());
    }
    Ok(arrivals.into_iter().map(|(_, at)| at).collect())
}

pub async fn polling(setup: &Setup, figures: &mut Figures) -> Result {
    let server = setup.start()?;
    let organization = server.add_organization("measured", json!({})).await?;
    let endpoint = organization.add_endpoint(Value::Null, mode("polling")).await?;

    let steady = Load { interval: Some(Duration::from_millis(10)), ..Load::of(500) };
    let mut client = organization.connect().await?;
    let (sent, arrivals) = tokio::try_join!(
        steady.publish(&organization),
        consume_all(&mut client, &endpoint, steady.events)
    )?;
    let delays: Vec<f64> = arrivals.iter().zip(sent).map(|(at, sent)| millis(*at - sent)).collect();
    figures.add("from publish to a waiting poll's answer, p99, ms", percentile(&delays, 99));

    IN_BATCHES.publish(&organization).await?;
    let (mut client, started) = (organization.connect().await?, Instant::now());
    consume_all(&mut client, &endpoint, IN_BATCHES.events).await?;
    figures.add(
        "polled and acknowledged a second",
        IN_BATCHES.events as f64 / started.elapsed().as_secs_f64(),
    );
    Ok(())
}

/// The million wait for two endpoints, a batched one and one key of an ordered one.
pub async fn blocked(setup: &Setup, figures: &mut Figures) -> Result {
    const MILLION: usize = 1_000_000;
    let (server, batches, singles) =
        (setup.start()?, Receiver::start(None)?, Receiver::start(None)?);
    let organization =
        server.add_organization("measured", json!({"retry_delays_seconds": [7_200]})).await?;
    let ordered = organization.add_endpoint(singles.url(0), mode("ordered")).await?;
    let alone = rate(&organization, &singles, OVER_KEYS).await?;

    let batched = organization.add_endpoint(batches.url(0), mode("batched")).await?;
    [&batches, &singles].iter().for_each(|receiver| receiver.answer(500));
    Load { events: MILLION, ..IN_BATCHES }.publish(&organization).await?;
    singles.take(1).await?;
    batches.take(100).await?;
    figures.add("peak memory with the million waiting, MB", server.peak_megabytes()?);
    let started = Instant::now();
    organization.connect().await?.get(&format!("{ordered}/backlog")).await?;
    figures.add("reading the backlog, ms", millis(started.elapsed()));

    batches.answer(200);
    for status in ["paused", "active"] {
        organization.call(Method::PATCH, &batched, json!({"status": status})).await?;
    }
    let arrivals = batches.take(MILLION).await?;
    for (name, tenth) in [("first", 0), ("last", 9)] {
        let part = &arrivals[tenth * MILLION / 10..][..MILLION / 10];
        let seconds = (part[part.len() - 1].at - part[0].at).as_secs_f64();
        figures.add(&format!("draining the {name} tenth in batches, s"), seconds);
    }
    figures.add("peak memory after draining, MB", server.peak_megabytes()?);

    singles.answer(200);
    organization.call(Method::PATCH, &batched, json!({"events": ["other"]})).await?;
    let beside = rate(&organization, &singles, OVER_KEYS).await?;
    figures.add("other keys' rate beside it, as a share", beside / alone);
    Ok(())
}
