//! Paging over shards neither skips nor repeats a row, in either direction.

use crate::rig::*;

/// Follows a list's cursors from `page` to its end, or with `prev_cursor` to its start. Returns the
/// pages in the list's order, `page` among them.
async fn walk(rig: &Rig, list: &str, page: Value, cursor: &str) -> Vec<Value> {
    let backward = cursor == "prev_cursor";
    let parameter = if backward { "ending_before" } else { "starting_after" };
    let mut pages = vec![page];
    while let Some(at) = pages.last().unwrap()[cursor].as_str() {
        pages.push(rig.api.get(&format!("{list}&{parameter}={at}")).await.expect(200));
    }
    if backward {
        pages.reverse();
    }
    pages
}

fn listed(pages: &[Value], field: &str) -> Vec<String> {
    pages.iter().flat_map(|page| column(rows(&page["data"]), field)).collect()
}

/// Checks a list to its end and back again, and returns its pages.
async fn assert_pages(rig: &Rig, list: &str, field: &str, oldest_first: &[String]) -> Vec<Value> {
    let expected: Vec<_> = oldest_first.iter().rev().cloned().collect();
    let forward = walk(rig, list, rig.api.get(list).await.expect(200), "next_cursor").await;
    assert_eq!(listed(&forward, field), expected, "{list}");
    let backward = walk(rig, list, forward.last().unwrap().clone(), "prev_cursor").await;
    assert_eq!(listed(&backward, field), expected, "{list}, backward");
    forward
}

/// Events that are attempted and settled in the order they were published.
async fn emit_in_turn(rig: &Rig, count: usize) -> Vec<String> {
    let mut events = Vec::new();
    for _ in 0..count {
        events.push(rig.publish(merged(some_event(), json!({"tags": ["t"]}))).await);
        rig.advance(MILLISECOND).await;
    }
    events
}

under_the_default_preset!(
    async fn every_list_of_an_endpoint_pages_both_ways_over_short_and_empty_reads(rig: &Rig) {
        rig.turn_retries_off(json!({})).await;
        let hook = rig.hook([200, 500, 500].repeat(14)).await;
        let all = emit_in_turn(rig, 42).await;
        let delivered = hook.accepted_ids();
        let failed: Vec<_> = all.iter().filter(|id| !delivered.contains(id)).cloned().collect();
        rig.disorder.set_rate(0.4);

        for limit in [2, 9] {
            for (list, field, expected) in [
                ("/v1/events?".to_owned(), "id", &all),
                ("/v1/events?tag=t&".to_owned(), "id", &all),
                ("/v1/dead-letters?".to_owned(), "event_id", &failed),
                (hook.path("/attempts?"), "event_id", &all),
                (hook.path("/attempts?status=failed&"), "event_id", &failed),
                (hook.path("/deliveries?"), "event_id", &all),
                (hook.path("/deliveries?status=delivered&"), "event_id", &delivered),
                (hook.path("/deliveries?status=failed&"), "event_id", &failed),
            ] {
                assert_pages(rig, &format!("{list}limit={limit}"), field, expected).await;
            }
        }
    }

    async fn rows_of_one_millisecond_keep_their_order(rig: &Rig) {
        let events = rig.publish_many(100).await;
        assert_pages(rig, "/v1/events?limit=9", "id", &events).await;
    }

    async fn a_window_holds_on_every_page(rig: &Rig) {
        let start = rig.now();
        let events = emit_in_turn(rig, 30).await;

        let (since, until) = (start + 5 * MILLISECOND, start + 24 * MILLISECOND);
        let list = format!("/v1/events?since={since}&until={until}&limit=3");
        assert_pages(rig, &list, "id", &events[5..=24]).await;
    }

    async fn a_rare_filter_gives_empty_pages_that_lead_on_both_ways(rig: &Rig) {
        let mut rare = Vec::new();
        for _ in 0..2 {
            rig.publish_many(1_000).await;
            rig.advance(SECOND).await;
            rare.push(rig.publish(json!({"type": "rare", "data": 1})).await);
            rig.advance(SECOND).await;
        }

        let pages = assert_pages(rig, "/v1/events?type=rare", "id", &rare).await;

        assert!(
            pages.iter().any(|page| page["data"] == json!([]) && page["next_cursor"].is_string())
        );
    }

    async fn rows_that_come_and_go_disturb_no_others_and_refresh_finds_the_new(rig: &Rig) {
        rig.turn_retries_off(json!({})).await;
        let hook = rig.hook([500]).await;
        let mut old = emit_in_turn(rig, 20).await;
        old.reverse();
        let list = "/v1/dead-letters?limit=5";
        let first = rig.api.get(list).await.expect(200);

        let mut new = emit_in_turn(rig, 12).await;
        new.reverse();
        hook.answer([200]);
        // The rows that the first page's cursors stand on.
        for event in [&old[0], &old[4]] {
            hook.redeliver(event, json!({})).await.expect(202);
        }
        rig.settle().await;

        let refresh = format!("{list}&ending_before={}", text(&first["refresh_cursor"]));
        let added = walk(rig, list, rig.api.get(&refresh).await.expect(200), "prev_cursor").await;
        assert_eq!(listed(&added, "event_id"), new);
        assert_eq!(listed(&walk(rig, list, first, "next_cursor").await, "event_id"), old);
    }

    async fn endpoints_page_in_each_sort_and_order(rig: &Rig) {
        let mut created = Vec::new();
        for host in ["c", "a", "b", "a", "d"] {
            created
                .push(rig.hook_with(json!({"url": format!("https://{host}.example.com")})).await);
        }

        for (query, last_first) in [
            ("order=desc", [0, 1, 2, 3, 4]),
            ("order=asc", [4, 3, 2, 1, 0]),
            ("sort=url&order=desc", [1, 3, 2, 0, 4]),
            ("sort=url&order=asc", [4, 0, 2, 3, 1]),
        ] {
            let expected = last_first.map(|index| created[index].id.clone());
            assert_pages(rig, &format!("/v1/webhooks?{query}&limit=2"), "id", &expected).await;
        }
    }
);
