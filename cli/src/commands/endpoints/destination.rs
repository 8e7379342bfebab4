//! The flags for a queue, a bus or a bucket in place of a URL.

use serde_json::{Map, Value};

use crate::input::{given, parse_secret};

#[derive(clap::Args)]
#[command(next_help_heading = "Queues, buses and buckets")]
pub struct DestinationFlags {
    /// Deliver to this SQS queue
    #[arg(long, value_name = "QUEUE_URL", group = "place")]
    sqs: Option<String>,
    /// Deliver to this EventBridge bus
    #[arg(long, value_name = "BUS_ARN", group = "place")]
    eventbridge: Option<String>,
    /// Deliver to this S3 bucket; needs --region
    #[arg(long, value_name = "BUCKET[/PREFIX]", group = "place")]
    s3: Option<String>,
    /// The bucket's region
    #[arg(long)]
    region: Option<String>,
    /// A role to assume, with the endpoint's aws_external_id
    #[arg(long, value_name = "ARN", conflicts_with_all = ["access_key_id", "secret_access_key"])]
    role_arn: Option<String>,
    /// An access key, in place of a role
    #[arg(long, value_name = "ID")]
    access_key_id: Option<String>,
    /// The access key's secret, or @FILE
    #[arg(long, value_name = "SECRET", value_parser = parse_secret)]
    secret_access_key: Option<String>,
}

impl DestinationFlags {
    fn kind(&self) -> Option<&'static str> {
        let places = [("sqs", &self.sqs), ("eventbridge", &self.eventbridge), ("s3", &self.s3)];
        places.into_iter().find(|(_, place)| place.is_some()).map(|(kind, _)| kind)
    }

    pub fn members(&self) -> Vec<(String, Value)> {
        let path = self.s3.as_deref().map(|path| path.trim_start_matches("s3://"));
        let (bucket, prefix) = path.map(|path| path.split_once('/').unwrap_or((path, ""))).unzip();
        let fields = [
            ("type", self.kind()),
            ("queue_url", self.sqs.as_deref()),
            ("event_bus_arn", self.eventbridge.as_deref()),
            ("bucket", bucket),
            ("prefix", prefix),
            ("region", self.region.as_deref()),
            ("role_arn", self.role_arn.as_deref()),
            ("access_key_id", self.access_key_id.as_deref()),
            ("secret_access_key", self.secret_access_key.as_deref()),
        ];
        given(fields.map(|(name, value)| (name, value.into())))
    }

    /// The members of the present destination that the flags leave in force.
    pub fn kept(&self, present: Option<Map<String, Value>>) -> Vec<(String, Value)> {
        let present = present.unwrap_or_default();
        let same_kind =
            self.kind().is_none_or(|kind| present.get("type").is_some_and(|it| it == kind));
        let stays = |name: &str| match name {
            "role_arn" => self.access_key_id.is_none() && self.secret_access_key.is_none(),
            "access_key_id" | "secret_access_key" => self.role_arn.is_none(),
            _ => same_kind,
        };
        present.into_iter().filter(|(name, _)| stays(name)).collect()
    }
}
