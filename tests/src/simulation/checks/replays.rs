//! What a replay's record says of its attempts, held against what the receiver got.

use hookferry_domain::delivery::Work;

use super::{Audit, Checked, Sent, ensure};

impl Audit<'_> {
    pub(super) async fn check_replay_counts(&self) -> Checked {
        for (client, path) in &self.ledger.tasks {
            let replay = client.get(path).await.json;
            let (Some(delivered), Some(failed)) =
                (replay["delivered"].as_u64(), replay["failed"].as_u64())
            else {
                // It is a recovery, or its endpoint is gone.
                continue;
            };
            let is_own = |sent: &&Sent| matches!(&sent.work, Some(Work::Extra(ticket)) if replay["id"] == ticket.id.to_string());
            let own = self.sent.iter().filter(is_own);
            let [accepted, refused] = [true, false]
                .map(|ok| own.clone().filter(|it| it.received.succeeded() == ok).count() as u64);
            // A worker that met trouble may have sent a request that was never logged, and is repeated.
            let holds = match own.clone().any(|it| it.troubled) {
                true => delivered <= accepted && failed <= refused,
                false => (delivered, failed) == (accepted, refused),
            };
            ensure!(
                "a replay counts its attempts",
                holds,
                "{accepted} accepted and {refused} refused: {replay}"
            );
        }
        Ok(())
    }
}
