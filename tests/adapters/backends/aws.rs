//! The AWS adapters on ministack. The tests share one, each with resources of its own.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_dynamodb::types::{AttributeDefinition, BillingMode, KeySchemaElement, KeyType};
use aws_sdk_sqs::config::Credentials;
use hookferry_aws::{DynamoTable, ScheduleTarget, SchedulerTimer, Sdk, SesMailer, SqsQueue};
use hookferry_ports::{
    Clock, Email, Job, Mailer, QueueName, Random, SystemClock, SystemRandom, Table,
};
use serde::Deserialize;
use tokio::sync::mpsc;

use super::{Arrival, Mail, Queues};

const REGION: &str = "us-east-1";
const ACCOUNT: &str = "000000000000";

struct Ministack {
    url: String,
    /// It ends when this process does, which closes its standard input.
    _process: Child,
}

static MINISTACK: LazyLock<Ministack> = LazyLock::new(|| {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut process = Command::new(tests.join("../target/tools/ministack/bin/python"))
        .arg(tests.join("tools/start_ministack.py"))
        .arg(env!("CARGO_TARGET_TMPDIR"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("ministack should be installed: run `tests/run --install-only`");
    let url = BufReader::new(process.stdout.take().unwrap()).lines().next();
    let url = url.expect("ministack should start: see target/tmp/ministack.log").unwrap();
    Ministack { url, _process: process }
});

/// Dummy keys, and a loopback server in place of every service.
pub fn loopback_sdk(url: &str) -> Sdk {
    let credentials = Credentials::new("test", "test", None, None, "tests");
    Sdk::new(REGION.to_owned(), credentials, Some(url.to_owned()))
}

fn unique_name() -> String {
    format!("test-{:x}", SystemRandom.bits() as u64)
}

pub async fn table() -> Arc<dyn Table> {
    let (sdk, name) = (loopback_sdk(&MINISTACK.url), unique_name());
    let client = aws_sdk_dynamodb::Client::new(&sdk.config);
    let mut creation =
        client.create_table().table_name(&name).billing_mode(BillingMode::PayPerRequest);
    for (part, role) in [("pk", KeyType::Hash), ("sk", KeyType::Range)] {
        let attribute =
            AttributeDefinition::builder().attribute_name(part).attribute_type("S".into());
        let key = KeySchemaElement::builder().attribute_name(part).key_type(role);
        creation = creation
            .attribute_definitions(attribute.build().unwrap())
            .key_schema(key.build().unwrap());
    }
    creation.send().await.unwrap();
    Arc::new(DynamoTable::new(&sdk, name))
}

pub async fn queues() -> Arc<Queues> {
    let (sdk, name) = (loopback_sdk(&MINISTACK.url), unique_name());
    let sqs = aws_sdk_sqs::Client::new(&sdk.config);
    let (arrived, arrivals) = mpsc::unbounded_channel();
    let mut urls = BTreeMap::new();
    for queue in QueueName::ALL {
        let creation = sqs.create_queue().queue_name(format!("{name}-{}", queue.as_str()));
        urls.insert(queue, creation.send().await.unwrap().queue_url.unwrap());
    }
    tokio::spawn(consume(sqs, urls.clone(), arrived));

    let scheduler = aws_sdk_scheduler::Client::new(&sdk.config);
    scheduler.create_schedule_group().name(&name).send().await.unwrap();
    let target = ScheduleTarget {
        queue_arn: format!("arn:aws:sqs:{REGION}:{ACCOUNT}:{name}-retries"),
        dead_letter_queue_arn: format!("arn:aws:sqs:{REGION}:{ACCOUNT}:{name}-schedules-dlq"),
        role_arn: format!("arn:aws:iam::{ACCOUNT}:role/{name}"),
        group: name,
    };
    Arc::new(Queues {
        queue: Arc::new(SqsQueue::new(&sdk, urls.clone(), urls[&QueueName::Attempts].clone())),
        timer: Arc::new(SchedulerTimer::new(&sdk, target)),
        clock: Arc::new(SystemClock),
        arrivals: arrivals.into(),
    })
}

async fn consume(
    sqs: aws_sdk_sqs::Client,
    urls: BTreeMap<QueueName, String>,
    arrived: mpsc::UnboundedSender<Arrival>,
) {
    for (&queue, url) in urls.iter().cycle() {
        let call = sqs.receive_message().queue_url(url).max_number_of_messages(10);
        for message in call.visibility_timeout(3_600).send().await.unwrap().messages() {
            let job = Job::decode(message.body().unwrap()).unwrap();
            arrived.send(Arrival { queue, job, at: SystemClock.now() }).ok();
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub async fn mail() -> Arc<dyn Mail> {
    let (sdk, from) = (loopback_sdk(&MINISTACK.url), format!("{}@example.com", unique_name()));
    let ses = aws_sdk_ses::Client::new(&sdk.config);
    ses.verify_email_identity().email_address(&from).send().await.unwrap();
    Arc::new(Ses { mailer: SesMailer::new(&sdk, from.clone(), Arc::default()), from })
}

struct Ses {
    mailer: SesMailer,
    from: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SentEmail {
    source: String,
    to: Vec<String>,
    subject: String,
    body_text: String,
    body_html: String,
}

#[derive(Deserialize)]
struct SentEmails {
    /// By account.
    messages: BTreeMap<String, Vec<SentEmail>>,
}

#[async_trait]
impl Mail for Ses {
    fn mailer(&self) -> &dyn Mailer {
        &self.mailer
    }

    async fn received(&self) -> Vec<Email> {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let answer = client.get(format!("{}/_ministack/ses/messages", MINISTACK.url)).send().await;
        let sent: SentEmails = answer.unwrap().json().await.unwrap();
        let ours = sent.messages.into_values().flatten().filter(|sent| sent.source == self.from);
        ours.map(|sent| Email {
            to: sent.to,
            subject: sent.subject,
            text: sent.body_text,
            html: sent.body_html,
        })
        .collect()
    }
}
