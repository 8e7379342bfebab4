//! Health depends on the attempt log alone, whenever and however often its messages arrive.

use std::time::Duration;

use hookferry_ports::{Job, Message, Queue};
use hookferry_tests::fakes::SeededRandom;

use crate::rig::*;

const SEEDS: u64 = 45;

/// One event's attempt, `gap` after the last one started.
#[derive(Clone, Copy, Debug)]
struct Step {
    gap: Duration,
    succeeds: bool,
    /// It is logged only then, perhaps behind attempts that started later.
    takes: Duration,
}

fn story(random: &SeededRandom, longest_attempt: Duration) -> Vec<Step> {
    let step = |_| Step {
        gap: MILLISECOND + random.duration(5 * MINUTE),
        succeeds: random.happens(0.3),
        takes: random.duration(longest_attempt),
    };
    (0..random.within(1..=25)).map(step).collect()
}

/// Plays the story while health's looks are held up, fail, die and repeat.
async fn play(rig: &Rig, hook: &Hook, story: &[Step], seed: u64) {
    let random = SeededRandom::new(seed);
    let (prompts, seen) = std::sync::mpsc::channel::<Job>();
    let mut last_run = None;
    rig.intercept(move |run, _| {
        if run.function != Function::Health || last_run.replace(run.number) == Some(run.number) {
            return Fate::Proceed;
        }
        prompts.send(run.job.clone().unwrap()).unwrap();
        let lag = Fate::Lag(random.duration(20 * SECOND), Duration::ZERO);
        random.pick([lag, lag, Fate::Proceed, Fate::FailBefore, Fate::DieAfter]).unwrap()
    });
    let answer =
        |step: &Step| Answer::status(if step.succeeds { 200 } else { 500 }).after(step.takes);
    hook.answer(story.iter().map(answer));

    let random = SeededRandom::new(!seed);
    for step in story {
        rig.advance(step.gap).await;
        rig.publish(some_event()).await;
        let repeated = seen.try_iter().filter(|_| random.happens(0.3));
        let repeats = repeated.map(|job| Message { job, delay: random.duration(10 * MINUTE) });
        rig.queues.send(repeats.collect()).await.unwrap();
    }
    rig.advance(MINUTE).await;
    rig.stop_intercepting();
    rig.drain().await;
    rig.assert_no_faults();
}

#[tokio::test(start_paused = true)]
async fn the_streak_is_the_failures_since_the_last_success_to_start() {
    for (seed, preset) in (0..SEEDS).zip([&STANDARD, &PERSISTENT, &BRIEF].into_iter().cycle()) {
        let random = SeededRandom::new(seed);
        let story = story(&random, preset.timeout_seconds * SECOND);
        let threshold = random.within(1..=3) as usize;
        let rig = Rig::start(preset, Options { seed, ..Options::default() }).await;
        let policy = json!({"degrade_after_failures": threshold, "pause_after_failures": null});
        rig.turn_retries_off(policy).await;
        let hook = rig.hook([200]).await;

        play(&rig, &hook, &story, seed).await;

        println!("seed {seed}: {story:?}");
        let failures = story.iter().rev().take_while(|step| !step.succeeds).count();
        let first = hook.received().get(story.len() - failures).map(|first| first.at.to_string());
        let expected = json!({
            "status": if failures >= threshold { "degraded" } else { "active" },
            "consecutive_failures": failures,
            "failing_since": first,
        });
        assert_has(&hook.read().await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn emails_and_the_pause_follow_from_the_log() {
    const PAUSE_AFTER: usize = 6;
    for (seed, preset) in (0..SEEDS).zip([&STANDARD, &PERSISTENT, &BRIEF].into_iter().cycle()) {
        let story = story(&SeededRandom::new(seed), Duration::ZERO);
        let rig = Rig::start(preset, Options { seed, ..Options::default() }).await;
        rig.turn_retries_off(json!({"pause_after_failures": PAUSE_AFTER})).await;
        let hook = rig.hook([200]).await;

        play(&rig, &hook, &story, seed).await;

        println!("seed {seed}: {story:?}");
        let streaks = story.split(|step| step.succeeds).map(<[_]>::len).filter(|len| *len > 0);
        let pauses = streaks.clone().any(|streak| streak >= PAUSE_AFTER);
        let episodes = streaks.take_while(|streak| *streak < PAUSE_AFTER).count();
        let sent = |state| rig.emails().iter().filter(|e| e.subject.contains(state)).count();
        assert_eq!(hook.read().await["status"] == "paused", pauses);
        assert_eq!(sent("paused"), usize::from(pauses));
        // The episode that ends in the pause has an email of its own if a look came in between.
        assert!((episodes..=episodes + usize::from(pauses)).contains(&sent("degraded")));
    }
}
