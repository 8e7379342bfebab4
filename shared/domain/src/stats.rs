//! An endpoint's figures over its latest deliveries.

use serde::Serialize;
use utoipa::ToSchema;

use crate::delivery::{Delivery, DeliveryStatus};

pub const SAMPLE_SIZE: usize = 1_000;

#[derive(Debug, Serialize, ToSchema)]
pub struct Stats {
    pub sample_size: usize,
    pub counts: StatusCounts,
    /// The share of settled deliveries that were delivered, from 0 to 1. Events that were published
    /// during a pause and never attempted do not count against it.
    #[schema(required)]
    pub success_rate: Option<f64>,
    /// Of each delivery's last attempt.
    #[schema(required)]
    pub latency_ms: Option<Percentiles>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct StatusCounts {
    pub pending: u32,
    pub retrying: u32,
    pub delivered: u32,
    pub failed: u32,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Percentiles {
    pub p50: u32,
    pub p95: u32,
    pub p99: u32,
}

impl Stats {
    pub fn of(sample: &[Delivery]) -> Self {
        let mut counts = StatusCounts::default();
        let mut blamed = 0;
        for delivery in sample {
            match delivery.status() {
                DeliveryStatus::Pending => counts.pending += 1,
                DeliveryStatus::Retrying => counts.retrying += 1,
                DeliveryStatus::Delivered => counts.delivered += 1,
                DeliveryStatus::Failed => {
                    counts.failed += 1;
                    blamed += u32::from(!delivery.missed || delivery.attempts_total > 0);
                }
            }
        }
        let settled = counts.delivered + blamed;
        let responses = sample.iter().filter_map(|delivery| delivery.last_response.as_ref());
        let mut durations: Vec<u32> = responses.map(|response| response.duration_ms).collect();
        durations.sort_unstable();
        let rank = |percent: usize| durations[(durations.len() * percent).div_ceil(100) - 1];
        Self {
            sample_size: sample.len(),
            success_rate: (settled > 0).then(|| f64::from(counts.delivered) / f64::from(settled)),
            latency_ms: (!durations.is_empty()).then(|| Percentiles {
                p50: rank(50),
                p95: rank(95),
                p99: rank(99),
            }),
            counts,
        }
    }
}
