//! Counters as log lines in CloudWatch's Embedded Metric Format.

use std::sync::Arc;

use hookferry_ports::{Clock, Metric, Metrics, SystemClock};
use serde_json::{Map, Value, json};

pub(super) struct Exporter {
    pub metrics: Arc<Metrics>,
    /// One for each stack, which spares every line a dimension.
    pub namespace: String,
}

impl Exporter {
    /// Writes what was counted since the last call. It runs before an invocation answers, since
    /// the function may then be frozen for good.
    pub fn flush(&self) {
        let counts: Map<String, Value> = Metric::ALL
            .iter()
            .map(|metric| (metric.name(), self.metrics.take(*metric)))
            .filter(|(_, count)| *count > 0)
            .map(|(name, count)| (name.to_owned(), count.into()))
            .collect();
        if counts.is_empty() {
            return;
        }
        let names: Vec<_> = counts.keys().map(|name| json!({ "Name": name })).collect();
        let mut line = Value::Object(counts);
        line["_aws"] = json!({
            "Timestamp": SystemClock.now().millis(),
            "CloudWatchMetrics": [{ "Namespace": self.namespace, "Dimensions": [[]], "Metrics": names }],
        });
        println!("{line}");
    }
}
