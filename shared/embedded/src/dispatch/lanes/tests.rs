use super::*;

/// Lanes with backlogs that never end.
#[derive(Default)]
struct Backlogged {
    lanes: Lanes,
    next_id: i64,
    now: Time,
}

impl Backlogged {
    fn add(&mut self, group: usize, payload_bytes: usize) -> LaneId {
        let id = self.offer(group, payload_bytes);
        self.start_all();
        id
    }

    fn offer(&mut self, group: usize, payload_bytes: usize) -> LaneId {
        let id = LaneId { queue: QueueName::Attempts, group: group.to_string().into() };
        self.lanes.offer(&id, Place { due: Time::EPOCH, id: 0, payload_bytes });
        id
    }

    /// Lets time pass until nothing more starts.
    fn start_all(&mut self) {
        while self.step() > 0 {}
    }

    /// Moves on by one pace, and says how many jobs started.
    fn step(&mut self) -> i64 {
        self.now = self.now + PACE;
        let first_id = self.next_id;
        for id in self.lanes.ready(self.now) {
            let head = self.lanes.lanes[&id].head.unwrap();
            while self.lanes.consider(&id, Place { id: self.next_id, ..head }, self.now)
                == Verdict::Start
            {
                self.next_id += 1;
            }
        }
        self.next_id - first_id
    }

    /// Ends all that these lanes run, and starts what then may.
    fn end(&mut self, ids: &[LaneId], handled: Handled) {
        for id in ids {
            let lane = &self.lanes.lanes[id];
            let (head, running) = (lane.head.unwrap(), lane.running.clone());
            for job in running {
                self.lanes.finish(id, Place { id: job, ..head }, Some(handled), self.now);
            }
        }
        self.start_all();
    }

    fn width(&self, id: &LaneId) -> usize {
        self.lanes.lanes[id].running.len()
    }
}

#[test]
fn a_lane_widens_with_successes_and_narrows_with_timeouts() {
    let mut all = Backlogged::default();
    let lane = [all.add(0, 1_000)];
    let mut widths = vec![all.width(&lane[0])];
    for handled in [[Handled::Done; 5].as_slice(), &[Handled::Stalled; 2]].concat() {
        all.end(&lane, handled);
        widths.push(all.width(&lane[0]));
    }
    assert_eq!(widths, [16, 32, 64, 128, 192, 192, 4, 4]);
}

#[test]
fn lanes_that_hang_one_after_another_leave_room_for_the_next() {
    for payload_bytes in [1_000, 256 << 10] {
        let mut all = Backlogged::default();
        for group in 0..150 {
            all.add(group, payload_bytes);
        }
        let healthy = all.add(999, 1_000);
        assert!(all.width(&healthy) >= 1 && all.lanes.load.slots < SLOTS);
    }
}

#[test]
fn once_fifty_lanes_have_timed_out_a_healthy_one_widens() {
    let mut all = Backlogged::default();
    let hanging: Vec<_> = (0..50).map(|group| all.add(group, 1_000)).collect();
    let healthy = [all.add(999, 1_000)];
    assert!(all.width(&healthy[0]) >= 4);
    all.end(&hanging, Handled::Stalled);
    (0..5).for_each(|_| all.end(&healthy, Handled::Done));
    assert!(all.width(&healthy[0]) >= 100);
}

#[test]
fn on_a_busy_server_jobs_that_may_hang_start_one_at_a_time() {
    let mut all = Backlogged::default();
    let ids: Vec<_> = (0..50).map(|group| all.offer(group, 1_000)).collect();
    all.step();
    assert!(ids.iter().all(|id| all.width(id) >= 1), "a first request never waits");
    assert_eq!(all.lanes.next_turn(all.now), Some(all.now + PACE));
    assert_eq!([all.step(), all.step()], [1, 1]);
}

#[test]
fn with_more_lanes_than_slots_each_gets_its_turn() {
    let mut all = Backlogged::default();
    let ids: Vec<_> = (0..2_500).map(|group| all.offer(group, 1_000)).collect();
    all.start_all();
    let mut served = HashSet::new();
    for _ in 0..3 {
        served.extend(ids.iter().filter(|id| all.width(id) > 0).cloned());
        assert_eq!(all.lanes.load.slots, SLOTS);
        all.end(&ids, Handled::Stalled);
    }
    assert_eq!(served.len(), ids.len());
}

#[test]
fn a_clock_that_is_set_back_does_not_hold_up_new_messages() {
    let mut all = Backlogged { now: Time::from_millis(60_000), ..Backlogged::default() };
    let id = all.add(0, 1_000);
    let (now, running) = (Time::EPOCH, *all.lanes.lanes[&id].running.iter().next().unwrap());
    let place = |id| Place { due: now, id, payload_bytes: 0 };
    all.lanes.finish(&id, place(running), Some(Handled::Done), now);
    all.lanes.offer(&id, place(99));
    assert_eq!(all.lanes.ready(now), [id]);
}

#[test]
fn a_lane_without_messages_is_forgotten() {
    let mut all = Backlogged::default();
    let id = LaneId { queue: QueueName::Health, group: "g".into() };
    let place = Place { due: Time::EPOCH, id: 1, payload_bytes: 0 };
    all.lanes.offer(&id, place);
    assert_eq!(all.lanes.consider(&id, place, all.now), Verdict::Start);
    all.lanes.exhaust(&id);
    all.lanes.finish(&id, place, Some(Handled::Done), all.now);
    assert!(all.lanes.lanes.is_empty() && all.lanes.turns.is_empty());
}
