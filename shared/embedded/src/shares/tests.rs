use super::*;

const SMALL: Amount = Amount { count: 1, bytes: 0 };

/// Lets the member take `amount` until it is refused, and says how often it could.
fn grab(shares: &mut Shares<u32, u32>, party: u32, member: u32, amount: Amount) -> usize {
    let mut times = 0;
    while shares.admits(&party, &member, amount) {
        shares.take(&party, &member, amount);
        times += 1;
    }
    times
}

#[test]
fn an_allowance_falls_faster_than_the_room_but_is_never_less_than_one_while_there_is_any() {
    for (others, expected) in
        [(0, 640), (512, 160), (640, 90), (960, 2), (1_023, 1), (1_024, 0), (2_000, 0)]
    {
        assert_eq!(allowance(1_024, others), expected, "beside {others}");
    }
    assert_eq!(allowance(0, 0), 0);
}

#[test]
fn a_party_gains_no_more_than_its_allowance_by_having_many_members() {
    let mut shares = Shares::new(Limit::of(1_024), Limit::of(0));
    let taken: Vec<_> = (0..1_000).map(|member| grab(&mut shares, 0, member, SMALL)).collect();
    assert_eq!(taken[..3], [400, 56, 32]);
    assert_eq!(shares.total().count, 640);
    assert_eq!(grab(&mut shares, 1, 0, SMALL), 56);
}

#[test]
fn the_kept_part_goes_only_to_members_that_hold_nothing() {
    let mut shares = Shares::new(Limit { capacity: 160, percent_kept: 60 }, Limit::of(0));
    let taken: Vec<_> = (0..100).map(|member| grab(&mut shares, 0, member, SMALL)).collect();
    assert_eq!(taken[..3], [25, 3, 1]);
    assert_eq!(shares.total().count, 100);
}

#[test]
fn small_work_goes_on_while_large_work_has_all_the_memory() {
    let mut shares = Shares::new(Limit::of(100), Limit::of(1 << 20));
    assert_eq!(grab(&mut shares, 0, 0, Amount::one(2 << 20)), 1, "even the largest gets in");
    for party in [0, 1] {
        assert!(!shares.admits(&party, &0, Amount::one(SMALL_BYTES)));
        assert!(shares.admits(&party, &0, Amount::one(SMALL_BYTES - 1)));
    }
}

#[test]
fn whoever_holds_nothing_is_forgotten() {
    let mut shares = Shares::new(Limit::of(100), Limit::of(1 << 20));
    shares.take(&0, &0, Amount::one(SMALL_BYTES));
    shares.give_back(&0, &0, Amount { count: 0, bytes: SMALL_BYTES });
    assert_eq!(shares.held_by(&0), SMALL);
    shares.give_back(&0, &0, SMALL);
    assert!(shares.parties.is_empty());
}
