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
        let id = LaneId { queue: QueueName::Attempts, group: group.to_string().into() };
        self.lanes.offer(&id, Place { due: Time::EPOCH, id: 0, payload_bytes });
        self.start_all();
        id
    }

    fn start_all(&mut self) {
        self.now = Time::from_millis(self.now.millis() + 1);
        for id in self.lanes.ready(self.now) {
            let head = self.lanes.lanes[&id].head.unwrap();
            let waiting = (self.next_id..).map(|id| Place { id, ..head });
            self.next_id += self.lanes.start(&id, waiting, self.now) as i64;
        }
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
        assert!(all.width(&healthy) >= 1 && all.lanes.slots_used < SLOTS);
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
fn with_more_lanes_than_slots_each_gets_its_turn() {
    let mut all = Backlogged::default();
    let ids: Vec<_> = (0..2_500).map(|group| all.add(group, 1_000)).collect();
    let mut served = HashSet::new();
    for _ in 0..20 {
        served.extend(ids.iter().filter(|id| all.width(id) > 0).cloned());
        assert_eq!(all.lanes.slots_used, SLOTS);
        all.end(&ids, Handled::Stalled);
    }
    assert_eq!(served.len(), ids.len());
}

#[test]
fn a_lane_without_messages_is_forgotten() {
    let mut all = Backlogged::default();
    let id = LaneId { queue: QueueName::Health, group: "g".into() };
    let place = Place { due: Time::EPOCH, id: 1, payload_bytes: 0 };
    all.lanes.offer(&id, place);
    assert_eq!(all.lanes.start(&id, [place].into_iter(), all.now), 1);
    all.lanes.finish(&id, place, Some(Handled::Done), all.now);
    assert!(all.lanes.lanes.is_empty() && all.lanes.turns.is_empty());
}
