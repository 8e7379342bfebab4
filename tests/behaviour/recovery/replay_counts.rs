//! What a replay's record says of its attempts.

use crate::rig::*;

under_each_preset!(
    async fn it_counts_its_attempts_as_they_end(rig: &Rig) {
        rig.turn_retries_off(json!({"pause_after_failures": null})).await;
        let hook = rig.hook([500]).await;
        rig.emit_many(250).await;
        hook.answer([200, 200, 200, 200, 500].repeat(50));

        let started = hook.post("/replay", json!({})).await.expect(202);
        assert_has(&started, json!({"delivered": 0, "failed": 0}));
        rig.disorder.set_rate(0.3);
        rig.drain().await;

        let counts = json!({"queued": 250, "delivered": 200, "failed": 50, "reason": null});
        assert_has(&hook.replay_record(&started).await, counts);
    }
);
