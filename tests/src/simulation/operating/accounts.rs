//! The audit log and the usage say what happened.

use std::collections::{BTreeMap, BTreeSet};

use hookferry_domain::usage::Day;
use serde_json::Value;

use super::{CREDENTIAL, ORGANIZATIONS, Story};
use crate::simulation::Tally;
use crate::simulation::checks::{Checked, ensure, is_troubled};
use crate::simulation::trace::Trace;
use crate::simulation::users::{rows, text};

const EXACT: &str = "usage is what happened";

impl Story<'_> {
    pub(super) async fn read_list(&self, path: &str) -> Vec<Value> {
        let (mut all, mut next) = (Vec::new(), Some(format!("{path}&limit=100")));
        while let Some(page) = next {
            let page = self.world.get(&page).await.expect(200);
            all.extend_from_slice(rows(&page["data"]));
            next = page["next_cursor"]
                .as_str()
                .map(|at| format!("{path}&limit=100&starting_after={at}"));
        }
        all
    }

    pub(super) async fn check_audit_log(&self) -> Checked<Tally> {
        let entries = self.read_list("/v1/operator/audit?since=2020-01-01T00:00:00Z").await;
        let entries =
            Vec::from_iter(entries.iter().map(|it| (text(&it["action"]), it.to_string())));
        let ledger = self.ledger.borrow();
        for (action, sign) in &ledger.changes {
            let is_there = entries.iter().any(|(own, entry)| own == action && entry.contains(sign));
            ensure!("every acknowledged change has its audit entry", is_there, "{action} {sign}");
        }
        let releases = entries.iter().filter(|(action, _)| action == "hold.released").count();
        ensure!(
            "every acknowledged change has its audit entry",
            releases == ledger.halts.len(),
            "{releases} releases"
        );
        for (_, entry) in &entries {
            let leaks = entry.contains(CREDENTIAL) || entry.contains("whsec_");
            ensure!("no audit entry holds a credential", !leaks, "{entry}");
        }
        Ok(Tally::from([("audit entries", entries.len())]))
    }

    /// Those that each organization can see.
    pub(super) async fn count_deliveries(&self) -> BTreeMap<&'static str, u64> {
        let (ledger, mut counts) = (self.ledger.borrow().clone(), BTreeMap::new());
        for (endpoint, event) in ledger.pairs() {
            let is_there = self.delivery(endpoint, event).await["status"].is_string();
            *counts.entry(endpoint.organization).or_default() += u64::from(is_there);
        }
        counts
    }

    pub(super) async fn check_usage(
        &self,
        deliveries: BTreeMap<&str, u64>,
        trace: &Trace,
        troubled: &BTreeSet<u64>,
    ) -> Checked {
        let usage = self.read_list("/v1/operator/usage?since=2020-01-01").await;
        let ledger = self.ledger.borrow();
        for organization in ORGANIZATIONS {
            let days =
                Vec::from_iter(usage.iter().filter(|it| it["organization_id"] == organization));
            let sum = |field: &str| {
                days.iter().map(|day| day[field].as_u64().expect("a count")).sum::<u64>()
            };
            let events = Vec::from_iter(
                ledger.publications.iter().filter(|it| it.organization == organization),
            );
            let bytes =
                events.iter().map(|it| Value::from(&*it.mark).to_string().len() as u64).sum();
            let happened =
                [events.len() as u64, bytes, deliveries.get(organization).copied().unwrap_or(0)];
            ensure!(
                EXACT,
                ["events", "bytes", "deliveries"].map(sum) == happened,
                "{happened:?}: {days:?}"
            );

            // A publish that is finished long after its first try counts for the later day.
            for day in days.iter().filter(|_| troubled.is_empty()) {
                let on_that_day =
                    events.iter().filter(|it| day["date"] == Day::of(it.id.time()).to_string());
                ensure!(EXACT, day["events"] == on_that_day.count(), "{day}");
            }

            // A request is no attempt if its worker died before logging it.
            let endpoints = ledger.endpoints.iter().filter(|it| it.organization == organization);
            let urls = Vec::from_iter(endpoints.filter_map(|it| it.url.as_ref()));
            let requests = self.world.receivers.all().into_iter().zip(&trace.senders);
            let runs = Vec::from_iter(requests.filter(|(it, _)| urls.contains(&&it.url)));
            let sure =
                runs.iter().filter(|(request, run)| !is_troubled(run, request, troubled)).count();
            let is_true = (sure..=runs.len()).contains(&(sum("attempts") as usize));
            ensure!(EXACT, is_true, "{sure} to {} attempts: {days:?}", runs.len());
        }
        Ok(())
    }
}
