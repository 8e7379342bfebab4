//! Deliveries that a pause ended, or that a publish left, before any worker wrote them down.

use std::time::Duration;

use hookferry_ports::{Job, Task};

use crate::rig::*;

async fn end_retries_at_a_pause(rig: &Rig, more: Value) {
    let policy = json!({"pause_ends_retries": true, "retry_delays_seconds": [86_400]});
    rig.set_policy(merged(policy, more)).await;
}

under_the_default_preset!(
    async fn a_quick_pause_resume_and_replay_gets_first_attempts_that_were_queued(rig: &Rig) {
        end_retries_at_a_pause(rig, json!({})).await;
        let hook = rig.hook([200]).await;
        let backlog_ends = rig.now() + 20 * SECOND;
        let clock = rig.clock.clone();
        rig.intercept(move |run, _| match run.function {
            Function::Attempt => {
                Fate::Lag(backlog_ends.since(hookferry_ports::Clock::now(&*clock)), Duration::ZERO)
            }
            _ => Fate::Proceed,
        });
        let events = rig.publish_many(5).await;

        let since = hook.pause().await["paused_at"].take();
        hook.resume().await;
        let started = hook.post("/replay", json!({"since": since})).await.expect(202);
        rig.drain().await;

        assert_eq!(hook.accepted_ids(), events);
        assert_has(&hook.replay_record(&started).await, json!({"queued": 5, "delivered": 5}));
    }

    async fn a_crash_right_after_a_pause_hides_nothing_from_a_replay(rig: &Rig) {
        end_retries_at_a_pause(rig, json!({"pause_after_failures": 1})).await;
        let hook = rig.hook([500, 200]).await;
        rig.intercept_once(Fate::DieBefore, |_, call| {
            let Call::Enqueue([message]) = call else { return false };
            message.delay.is_zero() && matches!(message.job, Job::Task(Task::EndRetries { .. }))
        });
        let event = rig.emit().await;
        let since = hook.read().await["paused_at"].take();

        hook.resume().await;
        hook.replay(json!({"since": time(&since).to_string()})).await;
        rig.advance(10 * MINUTE).await;

        assert_eq!(hook.accepted_ids(), [event]);
    }

    async fn an_event_that_was_stored_and_never_queued_can_be_redelivered(rig: &Rig) {
        let hook = rig.hook([200]).await;
        rig.intercept_once(Fate::DieBefore, |_, call| matches!(call, Call::Enqueue(_)));
        rig.api.post("/v1/events", some_event()).await.expect(502);
        let event = column(&rig.list("/v1/events").await, "id").remove(0);
        rig.advance(MINUTE).await;

        hook.redeliver(&event, json!({})).await.expect(202);
        rig.drain().await;

        assert_eq!(hook.accepted_ids(), [event]);
    }

    async fn an_event_for_many_paused_endpoints_is_written_once(rig: &Rig) {
        rig.set_policy(json!({"failed_retention_days": null})).await;
        let mut hooks = Vec::new();
        for _ in 0..20 {
            hooks.push(rig.hook([200]).await);
            hooks.last().unwrap().pause().await;
        }
        let (count, writes) = std::sync::mpsc::channel();
        rig.observe(move |effect| {
            if let Call::Write(writes) = effect.call
                && writes.iter().any(|write| write.key().partition.contains("/events/"))
            {
                count.send(()).ok();
            }
        });

        let event = rig.emit().await;
        rig.advance(400 * DAY).await;
        rig.sweep();

        assert_eq!(writes.try_iter().count(), 1);
        hooks[0].resume().await;
        hooks[0].redeliver(&event, json!({})).await.expect(202);
        rig.settle().await;
        assert_eq!(hooks[0].accepted_ids(), [event]);
    }
);
