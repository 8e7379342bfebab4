//! `GET /metrics`, in Prometheus's text format.

use std::fmt::Display;
use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Extension, Router};
use heck::ToSnakeCase;
use hookferry_embedded::{Backlog, Database};
use hookferry_ports::Metric;
use hookferry_web::{ApiError, AsOperator, Web};

const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

type QueueGauge = (&'static str, &'static str, fn(&Backlog) -> f64);

const QUEUE_GAUGES: [QueueGauge; 4] = [
    ("queue_messages", "Messages on a queue, delayed ones included.", |b| b.messages as f64),
    ("queue_due_messages", "Messages that are running or await a worker.", |b| b.due as f64),
    ("queue_parked_messages", "Messages that keep failing, tried hourly.", |b| b.parked as f64),
    ("queue_lag_seconds", "How long ago the oldest message came due.", |b| b.lag.as_secs_f64()),
];

pub fn router(web: Web, database: Arc<Database>) -> Router {
    Router::new().route("/metrics", get(scrape).layer(Extension(database))).with_state(web)
}

async fn scrape(
    _: AsOperator,
    State(Web { core, .. }): State<Web>,
    Extension(database): Extension<Arc<Database>>,
) -> Result<impl IntoResponse, ApiError> {
    let mut page = Page::default();
    for metric in Metric::ALL {
        let name = format!("{}_total", metric.name().to_snake_case());
        page.family(&name, "counter", metric.help(), [("", core.metrics.get(*metric))]);
    }
    let backlogs = database.backlogs().await?;
    for (name, help, read) in QUEUE_GAUGES {
        let sample = |backlog: &Backlog| {
            (format!("{{queue=\"{}\"}}", backlog.queue.as_str()), read(backlog))
        };
        page.family(name, "gauge", help, backlogs.iter().map(sample));
    }
    let (bytes, free_bytes) = database.bytes_and_free_bytes().await?;
    for (name, help, value) in [
        (
            "storage_writable",
            "0 while writes fail, as on a full disk.",
            database.is_writable().into(),
        ),
        ("storage_bytes", "The size of the database file.", bytes),
        ("storage_free_bytes", "How much of the file is free for new rows.", free_bytes),
    ] {
        page.family(name, "gauge", help, [("", value)]);
    }
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], page.0))
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn family(
        &mut self,
        name: &str,
        kind: &str,
        help: &str,
        samples: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) {
        self.0 += &format!("# HELP hookferry_{name} {help}\n# TYPE hookferry_{name} {kind}\n");
        for (labels, value) in samples {
            self.0 += &format!("hookferry_{name}{labels} {value}\n");
        }
    }
}
