//! What a cancellation does to a delivery.

use hookferry_domain::cancellation::{Choice, Selection};
use hookferry_domain::delivery::{DeliveryStatus, Input, Next, Ticket, TicketKind, Work};
use hookferry_domain::policy::Preset::Brief;
use hookferry_domain::{CancellationId, Span};

use crate::fixtures::{START, Scene, at, id};

fn cancel(scene: &mut Scene) -> CancellationId {
    scene.act(|delivery, context| {
        delivery.step(Input::Cancelled(id(context.now)), context);
        id(context.now)
    })
}

#[test]
fn a_selection_needs_all_its_conditions_to_hold() {
    let event = Scene::new(Brief).event;
    let since =
        |since| Choice { span: Span { since: Some(since), until: None }, ..Choice::default() };
    for (choice, selects) in [
        (since(START), true),
        (since(at(1)), false),
        (Choice { event: Some(event.id), ..Choice::default() }, true),
        (Choice { event_type: Some("a".into()), ..since(START) }, true),
        (Choice { event_type: Some("a.*".into()), ..since(START) }, false),
        (Choice { tag: Some("tag".into()), ..since(START) }, false),
        (Choice { channel: Some("eu".into()), ..since(START) }, false),
    ] {
        let selection = Selection::new(id(at(5)), choice).unwrap();
        assert_eq!(selection.selects_event(&event), selects, "{selection:?}");
    }
}

#[test]
fn the_first_cancellation_takes_the_credit_and_voids_the_queued_job() {
    let mut scene = Scene::new(Brief);
    let (first, _) = (cancel(&mut scene), cancel(&mut scene));
    assert_eq!(scene.delivery.cancelled_by(), Some(first));
    assert!(matches!(scene.start(&Work::FIRST), Next::Nothing));
}

#[test]
fn an_attempt_under_way_can_still_deliver_and_is_never_retried() {
    for (status, ending) in [(200, DeliveryStatus::Delivered), (500, DeliveryStatus::Failed)] {
        let mut scene = Scene::new(Brief);
        let lease = scene.lease(&Work::FIRST);
        cancel(&mut scene);
        scene.finish(&lease, status);
        assert_eq!((scene.delivery.status(), scene.delivery.next_attempt_at()), (ending, None));
    }
}

#[test]
fn a_resend_obeys_a_cancellation_that_the_delivery_has_met_and_the_walk_has_not_marked() {
    let mut scene = Scene::new(Brief);
    scene.attempt_when_due(200);
    scene.now = at(6);
    let (kind, position) = (TicketKind::Resend, Some(id(START)));
    let resend = Work::Extra(Ticket { id: id(at(6)), kind, position, even_cancelled: false });
    let choice = Choice { event: Some(scene.event.id), ..Choice::default() };
    scene.stops.cancellations.push(Selection::new(id(at(5)), choice).unwrap());
    scene.due(&Work::FIRST);

    scene.step(Input::Asked(&resend));
    assert_eq!(scene.start(&resend), Next::Nothing);
}
