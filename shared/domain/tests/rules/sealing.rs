use hookferry_domain::sealing::Sealing;
use hookferry_domain::time::SECOND;

use crate::fixtures::{START, id};

#[test]
fn a_key_is_needed_from_the_start_that_seals_with_it_until_the_latest_reseal_has_finished() {
    let (mut sealing, first, second) = (Sealing::default(), id(START), id(START + SECOND));
    for given in [&[][..], &["old"], &["old", "new"], &["old"], &["new", "old"]] {
        assert_eq!(sealing.admit(given), Ok(()));
    }
    for reseal in [first, second, first] {
        sealing.begin(reseal, "new");
    }
    sealing.finish(first, START);
    assert!([&[][..], &["old"], &["new"]].iter().all(|given| sealing.admit(given).is_err()));

    sealing.finish(second, START);

    assert!(sealing.admit(&["new"]).is_ok() && sealing.admit(&["old"]).is_err());
}
