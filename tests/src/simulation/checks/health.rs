//! Health follows the attempts, and owners and the operator hear of it.

use hookferry_domain::Time;
use hookferry_domain::attempt::AttemptHeading;
use hookferry_domain::delivery::FailureReason;
use hookferry_domain::endpoint::PauseReason;
use hookferry_ports::QueueName;
use serde_json::Value;

use super::{Audit, Checked, Sent, ensure};
use crate::simulation::ledger::{Endpoint, Policy};

const NO_EMAIL_LOST: &str = "no email is lost";
const WARNINGS_PER_DAY: usize = 10;

impl Audit<'_> {
    pub(super) async fn check_health(&self) -> Checked {
        for (_, email) in &self.trace.emails {
            let about =
                self.ledger.endpoints.iter().find(|it| email.text.contains(it.origin.as_str()));
            let to_owner = about.is_some_and(|it| email.to == [self.tenant(it).owner.as_str()]);
            ensure!("nothing crosses organizations", to_owner, "{email:?}");
        }
        let look = self.trace.mailers.iter().find(|job| job.queue() == QueueName::Health);
        ensure!("mail holds up no look at health", look.is_none(), "{look:?}");
        for endpoint in self.ledger.live_endpoints() {
            self.check_status(endpoint).await?;
            self.check_emails(endpoint)?;
        }
        self.check_reports()
    }

    /// The failures since the last success or reset, oldest first.
    fn streak(&self, endpoint: &Endpoint) -> Vec<(&Sent, &AttemptHeading)> {
        let logged = self.sent_to(endpoint).filter_map(|it| Some((it, &*it.logged.as_ref()?.1)));
        let successes = logged.clone().filter(|(sent, _)| sent.received.succeeded());
        let resets = self.trace.endpoints[&endpoint.id].iter().map(|(_, it)| it.notes.health_reset);
        let cleared = successes.map(|(_, attempt)| attempt.id).chain(resets).max();
        let counted = logged.filter(|(sent, _)| sent.counts_as_failure());
        let mut streak = Vec::from_iter(counted.filter(|(_, it)| Some(it.id) > cleared));
        streak.sort_by_key(|(_, attempt)| attempt.id);
        streak
    }

    async fn check_status(&self, endpoint: &Endpoint) -> Checked {
        let (tenant, id) = (self.tenant(endpoint), endpoint.id);
        let shown = tenant.client.get(&format!("/v1/webhooks/{id}")).await.expect(200);
        if shown["status"] == "paused" || self.has_muddled_log(endpoint) {
            return Ok(());
        }
        let mut streak = self.streak(endpoint);
        // A worker can die between logging a failure and prompting a look, and a long hold then outlast the log.
        if let [(sent, first), (_, next), ..] = streak[..]
            && sent.troubled
            && first.expires_at <= next.ended_at
            && shown["consecutive_failures"] != streak.len()
        {
            streak.remove(0);
        }
        let streak = Vec::from_iter(streak.into_iter().map(|(_, attempt)| attempt));
        let status_under = |policy: &Policy| match streak.len() {
            count if policy.pause_after_failures.is_some_and(|most| count >= most) => "paused",
            count if count >= policy.degrade_after_failures => "degraded",
            _ => "active",
        };
        // A failure is judged by the policy of its own time, and no later one undoes that.
        let since = streak.first().map_or(self.world.now(), |first| first.id.time());
        let agrees =
            tenant.policies(since, self.world.now()).any(|it| shown["status"] == status_under(it))
                && shown["consecutive_failures"] == streak.len();
        ensure!("health follows the log", agrees, "{} failures in a row: {shown}", streak.len());
        if shown["status"] == "degraded" {
            let warnings = self.emails(endpoint, "degraded");
            let told = warnings.last() >= Some(&(streak[0].id.time() - self.world.skew));
            ensure!(NO_EMAIL_LOST, told || warnings.len() >= WARNINGS_PER_DAY, "{id} is degraded");
        }
        Ok(())
    }

    fn emails(&self, endpoint: &Endpoint, state: &str) -> Vec<Time> {
        let about =
            self.trace.emails.iter().filter(|(_, it)| it.text.contains(endpoint.origin.as_str()));
        about.filter(|(_, email)| email.subject.contains(state)).map(|(at, _)| *at).collect()
    }

    fn automatic_pauses(&self, endpoint: &Endpoint) -> usize {
        self.pauses(endpoint).filter(|pause| pause.reason != PauseReason::Manual).count()
    }

    fn check_emails(&self, endpoint: &Endpoint) -> Checked {
        let pauses = self.automatic_pauses(endpoint);
        let episodes = self.trace.warnings.get(&endpoint.id).map_or(0, |owed| owed.len());
        let [told_paused, warned] =
            ["paused", "degraded"].map(|it| self.emails(endpoint, it).len());
        let counts = format!(
            "{}: {told_paused} emails for {pauses} pauses, {warned} for {episodes} episodes",
            endpoint.id
        );
        // A pause email may take the place of its episode's degradation email.
        ensure!(NO_EMAIL_LOST, told_paused >= pauses && warned + pauses >= episodes, "{counts}");
        let once = told_paused <= pauses && warned <= episodes;
        ensure!("only a fault repeats an email", once || self.any_trouble(), "{counts}");
        Ok(())
    }

    fn check_reports(&self) -> Checked {
        const TOLD: &str = "no operational event is lost";
        let mut endpoints = self.ledger.endpoints.iter();
        let Some(operator) = endpoints.find(|it| self.tenant(it).receives_operations) else {
            return Ok(());
        };
        let parse = |sent: &Sent| serde_json::from_str(&sent.received.body).expect("JSON");
        let reports: Vec<Value> = self.sent_to(operator).map(parse).collect();
        let count = |event_type: &str, fields: &[(&str, String)]| {
            let of_type = reports.iter().filter(|report| report["type"] == event_type);
            of_type
                .filter(|it| fields.iter().all(|(name, value)| it["data"][name] == *value))
                .count()
        };
        for endpoint in self.ledger.live_endpoints() {
            let told =
                count("hookferry.endpoint.paused", &[("webhook_id", endpoint.id.to_string())]);
            ensure!(TOLD, told >= self.automatic_pauses(endpoint), "a pause of {}", endpoint.id);
        }
        for failed in self
            .owed()
            .filter(|it| it.failure_reason().is_some_and(|it| it != FailureReason::Cancelled))
        {
            let fields = [
                ("webhook_id", failed.endpoint.id.to_string()),
                ("event_id", failed.event.to_string()),
            ];
            // Its report may have been in that job alone, and no requeue brings that back.
            let job_lost_at = self.ledger.lost_jobs.get(&(failed.endpoint.id, failed.event));
            let was_lost = job_lost_at.is_some_and(|at| Some(*at) >= failed.failed_at());
            ensure!(TOLD, count("hookferry.delivery.failed", &fields) > 0 || was_lost, "{failed}");
        }
        Ok(())
    }
}
