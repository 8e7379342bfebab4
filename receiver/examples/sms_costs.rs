//! A receiver that keeps the exact cost of each SMS, whatever order its events come in.
//!
//! ```text
//! WEBHOOK_SECRETS=whsec_… cargo run -p hookferry-receiver --example sms_costs -- sms.db 127.0.0.1:8702
//! ```
//!
//! It verifies, stores, answers, and only then works. `WEBHOOK_SECRETS` may hold several secrets,
//! separated by commas. The totals are printed, and kept in the table `messages`.

use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::{env, process, thread};

use axum::Router;
use axum::extract::{FromRef, State};
use axum::http::StatusCode;
use axum::routing::post;
use hookferry_receiver::{Event, Merged, Verifier, Webhook};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use rust_decimal::Decimal;
use serde::Deserialize;
use serde::de::IgnoredAny;

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS inbox (id TEXT PRIMARY KEY, body BLOB NOT NULL, outcome TEXT);
    CREATE INDEX IF NOT EXISTS waiting ON inbox (id) WHERE outcome IS NULL;
    CREATE TABLE IF NOT EXISTS messages (
        sms_id TEXT PRIMARY KEY, merged TEXT NOT NULL, total TEXT, currency_code TEXT
    );";

#[derive(Clone)]
struct App {
    verifier: Verifier,
    database: Arc<Mutex<Connection>>,
    wake_worker: mpsc::Sender<()>,
}

impl FromRef<App> for Verifier {
    fn from_ref(app: &App) -> Self {
        app.verifier.clone()
    }
}

#[tokio::main]
async fn main() -> Fallible<()> {
    let [_, path, address] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: sms_costs DATABASE ADDRESS".into());
    };
    let secrets = env::var("WEBHOOK_SECRETS").map_err(|_| "WEBHOOK_SECRETS is not set")?;
    let verifier = Verifier::from_secrets(secrets.split(','))?;
    let database = Arc::new(Mutex::new(open(path)?));
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("Listening on http://{}/", listener.local_addr()?);

    let (wake_worker, wakes) = mpsc::channel();
    let worker_database = open(path)?;
    thread::spawn(move || {
        if let Err(error) = work(worker_database, &wakes) {
            // Nothing is lost: the next start finds the events in the inbox.
            eprintln!("The worker failed: {error}");
            process::exit(1);
        }
    });

    let app = App { verifier, database, wake_worker };
    Ok(axum::serve(listener, Router::new().route("/", post(receive)).with_state(app)).await?)
}

fn open(path: &str) -> rusqlite::Result<Connection> {
    let database = Connection::open(path)?;
    database.execute_batch(SCHEMA)?;
    Ok(database)
}

/// Answers 2xx only once the event is on disk. Any other answer makes the sender try again.
async fn receive(State(app): State<App>, webhook: Webhook<IgnoredAny>) -> StatusCode {
    let store = move || -> Fallible<()> {
        let database = app.database.lock().unwrap_or_else(PoisonError::into_inner);
        // The primary key drops repeats.
        let insert = "INSERT OR IGNORE INTO inbox (id, body) VALUES (?, ?)";
        database.execute(insert, (&webhook.id, &*webhook.body))?;
        Ok(app.wake_worker.send(())?)
    };
    match tokio::task::spawn_blocking(store).await.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(()) => StatusCode::NO_CONTENT,
        Err(error) => {
            eprintln!("Could not store an event: {error}");
            StatusCode::SERVICE_UNAVAILABLE
        }
    }
}

fn work(mut database: Connection, wakes: &mpsc::Receiver<()>) -> Fallible<()> {
    loop {
        while process_next(&mut database)? {}
        wakes.recv()?;
    }
}

/// Merges one waiting event and marks it done, in one transaction. False if none was waiting.
fn process_next(database: &mut Connection) -> Fallible<bool> {
    let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let select = "SELECT id, body FROM inbox WHERE outcome IS NULL LIMIT 1";
    let waiting = transaction.query_row(select, (), |row| <(String, Vec<u8>)>::try_from(row));
    let Some((id, body)) = waiting.optional()? else { return Ok(false) };

    let outcome = match read_sms_event(&body) {
        Ok((sms_id, event)) => merge(&transaction, &sms_id, &id, &event)?,
        // It stays in the inbox for a person to look at, and holds up no other event.
        Err(problem) => format!("set aside: {problem}"),
    };
    transaction.execute("UPDATE inbox SET outcome = ? WHERE id = ?", (&outcome, &id))?;
    transaction.commit()?;
    println!("{id} {}", outcome.escape_debug());
    Ok(true)
}

fn read_sms_event(body: &[u8]) -> Fallible<(String, Event)> {
    let event: Event = serde_json::from_slice(body)?;
    let sms: Sms = serde_json::from_str(event.data.get())?;
    sms.cost.unwrap_or_default().total()?;
    Ok((sms.sms_id, event))
}

fn merge(database: &Connection, sms_id: &str, id: &str, event: &Event) -> Fallible<String> {
    let select = "SELECT merged FROM messages WHERE sms_id = ?";
    let stored: Option<String> =
        database.query_row(select, [sms_id], |row| row.get(0)).optional()?;
    let mut merged = stored.map_or(Ok(Merged::default()), |json| serde_json::from_str(&json))?;
    merged.apply(id, event);

    let cost = merged.read::<Sms>()?.cost.unwrap_or_default();
    let total = cost.total()?.map(|total| total.to_string());
    let row = (sms_id, serde_json::to_string(&merged)?, &total, &cost.currency_code);
    database.execute("REPLACE INTO messages VALUES (?, ?, ?, ?)", row)?;
    Ok(format!("{sms_id} costs {}", total.as_deref().unwrap_or("nothing yet")))
}

#[derive(Deserialize)]
struct Sms {
    sms_id: String,
    cost: Option<Cost>,
}

/// An event's own `amount` is left out: it sums only the components that this event states.
#[derive(Default, Deserialize)]
struct Cost {
    currency_code: Option<String>,
    transaction_amount: Option<String>,
    passthrough_amount: Option<String>,
}

impl Cost {
    /// The sum of the components, or none while none is priced.
    fn total(&self) -> Fallible<Option<Decimal>> {
        let mut total = None;
        for amount in [&self.transaction_amount, &self.passthrough_amount].into_iter().flatten() {
            let amount = Decimal::from_str_exact(amount)?;
            // The bound keeps any two amounts' sum within what a `Decimal` holds exactly.
            if amount.abs() >= Decimal::from(10_u64.pow(12)) || amount.scale() > 15 {
                return Err(format!("{amount} is not a plausible price").into());
            }
            total = Some(total.unwrap_or(Decimal::ZERO) + amount);
        }
        Ok(total)
    }
}
