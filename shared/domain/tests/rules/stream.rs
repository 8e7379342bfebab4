//! A stream's head: who may read, what goes next, and what an outcome does.

use hookferry_domain::delivery::Work;
use hookferry_domain::policy::Preset::Brief;
use hookferry_domain::stream::OnExhausted::{self, Block, Skip};
use hookferry_domain::stream::{
    Admission, Batching, Fate, Head, Mode, Next, Prompt, Segment, StreamKey, Take, Verdict, Waiting,
};
use hookferry_domain::time::{DAY, HOUR, MINUTE, SECOND};
use proptest::prelude::*;

use crate::fixtures::{START, Scene, id};

const TOKEN: u64 = 7;

struct Stream {
    scene: Scene,
    head: Head,
    entries: Vec<Waiting>,
}

fn batches_of(max_events: u32, on_exhausted: OnExhausted) -> Mode {
    Mode::Batched(Batching { on_exhausted, max_events, max_wait_seconds: 5, max_bytes: 1_000 })
}

impl Stream {
    fn new(mode: Mode, sizes: &[u32]) -> Self {
        let mut scene = Scene::new(Brief);
        scene.endpoint.mode = mode;
        let first =
            scene.act(|delivery, context| delivery.stream_entry(&Work::FIRST, context)).unwrap();
        let entries = sizes.iter().map(|bytes| {
            let mut entry = first.clone();
            entry.bytes = *bytes;
            entry
        });
        let entries = Segment::after(None, 1, entries.collect(), &scene.policy, START)
            .into_waiting()
            .collect();
        Self { head: Head::new(scene.endpoint.id, StreamKey::shared()), scene, entries }
    }

    fn take(&self) -> Take {
        self.head.take(&self.entries[self.head.cursor() as usize - 1..], self.scene.context())
    }

    /// The entries that were taken, and what is to be done with them.
    fn next(&mut self, prompt: Prompt) -> Option<(Vec<Waiting>, Next)> {
        let Take::First(count) = self.take() else { return None };
        let taken = self.entries[self.head.cursor() as usize - 1..][..count].to_vec();
        let (live, attempt) = (Vec::from_iter(&taken), id(self.scene.now));
        let next = self.head.next((&taken, &live), (TOKEN, prompt), attempt, self.scene.context());
        Some((taken, next))
    }

    /// Waits until the front is due, and has it answered.
    fn answer(&mut self, status: u16) -> Option<(Vec<u64>, Verdict)> {
        loop {
            self.scene.now = self.scene.now + 5 * SECOND;
            match self.next(Prompt::Continue)? {
                (_, Next::SleepUntil(due) | Next::WaitUntil(due)) => self.scene.now = due,
                (taken, Next::Send(lease)) => {
                    let (attempt, _) = self.scene.logged(&lease, status);
                    let verdict =
                        self.head.settle(&attempt, &Vec::from_iter(&taken), self.scene.context());
                    return Some((taken.iter().map(|it| it.number).collect(), verdict));
                }
            }
        }
    }
}

#[test]
fn a_batch_is_taken_when_it_is_full_by_count_or_bytes() {
    let filling = Take::NothingUntil(START + 5 * SECOND);
    let table: [(&[u32], _); 5] = [
        (&[], Take::Nothing),
        (&[10, 10], filling),
        (&[10, 10, 10], Take::First(3)),
        (&[10; 9], Take::First(3)),
        (&[600, 600], Take::First(1)),
    ];
    for (sizes, take) in table {
        assert_eq!(Stream::new(batches_of(3, Block), sizes).take(), take, "{sizes:?}");
    }
}

#[test]
fn past_its_schedule_the_front_blocks_or_is_given_up() {
    for (on_exhausted, delays, wait) in [
        (Skip, vec![], None),
        (Block, vec![], Some(MINUTE)),
        (Block, vec![600], Some(10 * MINUTE)),
        (Block, vec![9_000], Some(HOUR)),
    ] {
        let mut stream = Stream::new(Mode::Ordered { on_exhausted }, &[1, 1]);
        stream.scene.policy.retry_delays_seconds = delays.clone();
        let (_, verdict) = (0..=delays.len()).map(|_| stream.answer(500).unwrap()).last().unwrap();
        assert_eq!(
            verdict,
            wait.map_or(Verdict::GiveUp, |wait| Verdict::RetryAt(stream.scene.now + wait))
        );
        assert_eq!(stream.answer(200).unwrap().0, [if wait.is_some() { 1 } else { 2 }]);
    }
}

#[test]
fn only_the_jobs_that_may_be_needed_stay_while_another_holds_the_lease() {
    let mut stream = Stream::new(Mode::Ordered { on_exhausted: Block }, &[1]);
    let Some((_, Next::Send(lease))) = stream.next(Prompt::Appended) else { panic!() };
    let (now, later) = (stream.scene.now, Admission::Later(stream.scene.now + SECOND));
    let table = [
        (TOKEN, Prompt::Appended, Admission::Later(lease.until)),
        (0, Prompt::Appended, Admission::Leave),
        (0, Prompt::Continue, Admission::Leave),
        (0, Prompt::Changed(START), Admission::Leave),
        (0, Prompt::Changed(now), later),
    ];
    for (token, prompt, admission) in table {
        assert_eq!(stream.head.admit(token, prompt, stream.scene.context()), admission);
    }
    stream.scene.now = lease.until;
    assert_eq!(
        stream.head.admit(0, Prompt::Appended, stream.scene.context()),
        Admission::Abandoned(lease)
    );
}

#[test]
fn news_for_a_busy_reader_waits_ever_longer() {
    let mut stream = Stream::new(Mode::Ordered { on_exhausted: Block }, &[1]);
    let Some((_, Next::Send(lease))) = stream.next(Prompt::Appended) else { panic!() };
    let (began, mut returns) = (stream.scene.now, Vec::new());
    while let Admission::Later(due) =
        stream.head.admit(0, Prompt::Changed(began), stream.scene.context())
    {
        stream.scene.now = due;
        returns.push(due.since(began).as_secs());
    }
    assert_eq!(returns, [1, 2, 4, 8, 16]);
    assert_eq!(stream.scene.now, lease.until);
}

#[test]
fn urging_hurries_only_a_retry_of_what_failed_before_it() {
    let mut stream = Stream::new(Mode::Ordered { on_exhausted: Block }, &[1]);
    stream.answer(500);
    assert!(matches!(stream.next(Prompt::Urged(START)), Some((_, Next::SleepUntil(_)))));
    assert!(matches!(
        stream.next(Prompt::Urged(stream.scene.now + SECOND)),
        Some((_, Next::Send(_)))
    ));
}

#[test]
fn what_waits_for_a_halt_is_not_let_out_while_a_cache_can_still_show_the_halt() {
    let Stream { mut scene, entries, .. } = Stream::new(Mode::Parallel, &[0]);
    let mut head = Head::new(scene.endpoint.id, StreamKey::halted(entries[0].entry.event, 8));
    let mut release = |scene: &Scene| head.release(&[(&entries[0], true)], false, scene.context());
    assert_eq!(release(&scene), (vec![], Some(START + SECOND)));
    scene.now = START + SECOND;
    assert_eq!(release(&scene), (vec![Fate::Release], None));
}

#[test]
fn numbers_go_on_rising_where_the_sequence_starts_again() {
    let Stream { scene, entries, .. } = Stream::new(Mode::Polling { temporary: false }, &[1]);
    let append = |last, cursor, now| {
        Segment::after(last, cursor, vec![entries[0].entry.clone()], &scene.policy, now)
    };
    let last = append(None, 1, START);
    let table = [
        (Some(&last), 0, 29, (2, 2)),
        (Some(&last), 2, 30, (2, 1)),
        (Some(&last), 9, 50, (9, 1)),
        (None, 9, 50, (9, 1)),
    ];
    for (last, cursor, days, expected) in table {
        let first = append(last, cursor, START + days * DAY).into_waiting().next().unwrap();
        assert_eq!((first.number, first.sequence), expected);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn whatever_the_answers_each_entry_is_passed_once_in_order_and_a_retry_carries_the_same(
        sizes in prop::collection::vec(1..600_u32, 1..30),
        answers in prop::collection::vec(prop::sample::select(vec![200, 413, 500, 500]), 0..60),
        max_events in 1..8_u32,
        blocks: bool,
    ) {
        let mut stream = Stream::new(batches_of(max_events, if blocks { Block } else { Skip }), &sizes);
        let (mut passed, mut retried) = (Vec::new(), None);
        let mut answers = answers.into_iter().chain(std::iter::repeat(200));
        while let Some((numbers, verdict)) = stream.answer(answers.next().unwrap()) {
            prop_assert_eq!(numbers[0], passed.len() as u64 + 1);
            prop_assert!(numbers.len() as u32 <= max_events && retried.take().is_none_or(|it| it == numbers));
            prop_assert!(!(blocks && verdict == Verdict::GiveUp));
            match verdict {
                Verdict::Delivered | Verdict::GiveUp => passed.extend(numbers),
                Verdict::RetryAt(_) => retried = Some(numbers),
                Verdict::Halved => retried = Some(numbers[..numbers.len() / 2].to_vec()),
            }
        }
        prop_assert_eq!(passed, Vec::from_iter(1..=sizes.len() as u64));
    }
}
