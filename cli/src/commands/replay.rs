//! `hookferry replay` and `hookferry replays`

use hookferry_domain::{Name, ReplayId};

use crate::api::{Call, Paging, Record};
use crate::failure::{Failure, Result};
use crate::input::time::{When, Window};
use crate::output::{self, Column, count};
use crate::session::{Run, Session};

const COLUMNS: &[Column] = &[
    ("ID", |row| row.text("id")),
    ("STATUS", |row| row.text("status")),
    ("SINCE", |row| row.text("since")),
    ("UNTIL", |row| row.text("until")),
    ("QUEUED", |row| row.text("queued")),
    ("SKIPPED", |row| row.text("skipped")),
    ("DELIVERED", |row| row.text("delivered")),
    ("FAILED", |row| row.text("failed")),
    ("NEXT SINCE", |row| row.text("next_since")),
    ("REASON", |row| row.text("reason")),
];

const FIELDS: &[&str] = &[
    "id",
    "status",
    "since",
    "until",
    "queued",
    "skipped",
    "delivered",
    "failed",
    "next_since",
    "reason",
];

#[derive(clap::Args)]
#[command(after_help = "The window is the last 24 hours, unless you set it.")]
pub struct Replay {
    /// The endpoint's id (whk_…) or external id
    endpoint: Name,
    #[command(flatten)]
    window: Window,
    /// Take only events with a failed attempt in the window, and not what a pause ended
    #[arg(long)]
    skip_unattempted: bool,
    /// Wait until all is queued, starting further replays past the cap of 10,000 events
    #[arg(long)]
    wait: bool,
}

impl Run for Replay {
    async fn run(self, session: &Session) -> Result {
        if self.wait {
            return self.run_to_the_end(session).await;
        }
        let replay = self.start(session, self.window).await?;
        self.check_not_stopped(&replay)?;
        session.show(&replay, |replay| {
            let (endpoint, id) = (&self.endpoint, replay.text("id"));
            output::line(format_args!(
                "Started. To see how far it is: hookferry replays {endpoint} {id}"
            ))
        })
    }
}

impl Replay {
    async fn start(&self, session: &Session, window: Window) -> Result<Record> {
        let call = Call::post(format!("webhooks/{}/replay", self.endpoint)).within(window);
        session.api.fetch(call.field("include_unattempted", !self.skip_unattempted)).await
    }

    async fn run_to_the_end(&self, session: &Session) -> Result {
        let mut window = self.window;
        loop {
            let id: ReplayId = self.start(session, window).await?.get("id")?;
            let replay = session
                .wait_for(format!("webhooks/{}/replays/{id}", self.endpoint), "queued")
                .await?;
            let (queued, skipped): (u64, u64) = (replay.get("queued")?, replay.get("skipped")?);
            let (since, until): (When, When) = (replay.get("since")?, replay.get("until")?);
            session.show(&replay, |_| {
                let queued = count(queued, "event");
                output::line(format_args!(
                    "Queued {queued} and skipped {skipped}, from {since} to {until}."
                ))
            })?;
            self.check_not_stopped(&replay)?;

            let Some(next) = replay.get::<Option<When>>("next_since")? else { return Ok(()) };
            if next == since {
                let problem =
                    format!("more events failed at {since} than one replay takes; run it again");
                return Err(Failure::Unsuccessful(problem));
            }
            // The end stays put. Otherwise this replay's own failures would feed the next.
            window = Window { since: Some(next), until: Some(until) };
            output::note(format_args!(
                "That was the cap. Going on with --since {next} --until {until}"
            ));
        }
    }

    fn check_not_stopped(&self, replay: &Record) -> Result {
        Err(Failure::Unsuccessful(match replay.get::<Option<String>>("reason")?.as_deref() {
            None => return Ok(()),
            Some("endpoint_paused") => {
                format!(
                    "the endpoint is paused; first run: hookferry endpoints resume {}",
                    self.endpoint
                )
            }
            Some(reason) => format!("the replay stopped early: {reason}"),
        }))
    }
}

#[derive(clap::Args)]
pub struct Replays {
    /// The endpoint's id (whk_…) or external id
    endpoint: Name,
    /// Show only this replay
    #[arg(conflicts_with_all = ["limit", "all"])]
    replay: Option<ReplayId>,
    #[command(flatten)]
    paging: Paging,
}

impl Run for Replays {
    async fn run(self, session: &Session) -> Result {
        let path = format!("webhooks/{}/replays", self.endpoint);
        let Some(id) = self.replay else {
            return session.list(Call::get(path), self.paging, COLUMNS, "replays").await;
        };
        session.show_fields(&session.api.fetch(Call::get(format!("{path}/{id}"))).await?, FIELDS)
    }
}
