//! Which waiting script runs next. Organizations take turns, and so do the endpoints of each.
//!
//! Invariant: an endpoint has at most `share` scripts running, and an organization one more. With
//! `share + 2` children, one endpoint's loops leave a child for its siblings, and one organization's
//! leave a child for the others.

use std::collections::VecDeque;

pub struct Line<Org, Endpoint, T> {
    share: usize,
    organizations: Turns<Org, Turns<Endpoint, VecDeque<T>>>,
}

/// The one that was served last is at the back. One with nothing waiting or running has no entry.
type Turns<Key, T> = VecDeque<Party<Key, T>>;

struct Party<Key, T> {
    key: Key,
    running: usize,
    waiting: T,
}

/// A newcomer goes first: it has had no turn yet.
fn party<Key: PartialEq, T: Default>(turns: &mut Turns<Key, T>, key: Key) -> &mut Party<Key, T> {
    let index = turns.iter().position(|party| party.key == key).unwrap_or_else(|| {
        let behind_other_newcomers = turns.iter().take_while(|party| party.running == 0).count();
        turns.insert(behind_other_newcomers, Party { key, running: 0, waiting: T::default() });
        behind_other_newcomers
    });
    &mut turns[index]
}

/// Serves the first party below `most` from which `take` gets something.
fn serve<Key, T, Taken>(
    turns: &mut Turns<Key, T>,
    most: usize,
    mut take: impl FnMut(&mut T) -> Option<Taken>,
) -> Option<Taken> {
    let mut open = turns.iter_mut().enumerate().filter(|(_, party)| party.running < most);
    let (index, taken) =
        open.find_map(|(index, party)| Some((index, take(&mut party.waiting)?)))?;
    let mut served = turns.remove(index)?;
    served.running += 1;
    turns.push_back(served);
    Some(taken)
}

impl<Org: PartialEq, Endpoint: PartialEq, T> Line<Org, Endpoint, T> {
    pub fn new(share: usize) -> Self {
        Self { share, organizations: Turns::new() }
    }

    pub fn most_running(&self) -> usize {
        self.share + 2
    }

    /// Says whether the item could start at once, given a child.
    pub fn join(&mut self, (org, endpoint): (Org, Endpoint), item: T) -> bool {
        let org = party(&mut self.organizations, org);
        let endpoint = party(&mut org.waiting, endpoint);
        endpoint.waiting.push_back(item);
        org.running <= self.share && endpoint.running + endpoint.waiting.len() <= self.share
    }

    /// The item counts as running until [`Self::finish`].
    pub fn start_next(&mut self) -> Option<T> {
        let share = self.share;
        serve(&mut self.organizations, share + 1, |org| serve(org, share, VecDeque::pop_front))
    }

    pub fn finish(&mut self, (org, endpoint): (Org, Endpoint)) {
        let org = party(&mut self.organizations, org);
        org.running -= 1;
        party(&mut org.waiting, endpoint).running -= 1;
        org.waiting.retain(|endpoint| endpoint.running > 0 || !endpoint.waiting.is_empty());
        self.organizations.retain(|org| !org.waiting.is_empty());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Owner = (char, u8);

    fn line(share: usize, owners: &[Owner], each: usize) -> Line<char, u8, Owner> {
        let mut line = Line::new(share);
        for &owner in owners {
            (0..each).for_each(|_| _ = line.join(owner, owner));
        }
        line
    }

    fn start_all(line: &mut Line<char, u8, Owner>) -> Vec<Owner> {
        std::iter::from_fn(|| line.start_next()).collect()
    }

    #[test]
    fn a_busy_endpoint_and_a_busy_organization_each_leave_a_child_free() {
        let mut line = line(2, &[('a', 1)], 50);
        assert_eq!(start_all(&mut line), [('a', 1); 2]);
        for endpoint in 2..10 {
            line.join(('a', endpoint), ('a', endpoint));
        }
        assert_eq!(start_all(&mut line), [('a', 2)]);
        assert!(line.join(('b', 1), ('b', 1)));
        assert_eq!(start_all(&mut line), [('b', 1)]);
        assert_eq!(line.most_running(), 4);
    }

    #[test]
    fn organizations_take_turns_however_many_endpoints_they_have() {
        let mut line = line(1, &[('a', 1), ('a', 2), ('a', 3), ('b', 1)], 3);
        let one_by_one = std::iter::from_fn(|| line.start_next().inspect(|it| line.finish(*it)));
        let order = Vec::from_iter(one_by_one);
        assert_eq!(order[..6], [('a', 1), ('b', 1), ('a', 2), ('b', 1), ('a', 3), ('b', 1)]);
        assert_eq!(order.len(), 12);
        assert!(line.organizations.is_empty());
    }
}
