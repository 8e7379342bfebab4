//! Rotating an endpoint's secret.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::rig::*;

async fn rotate(hook: &Hook, options: Value) -> String {
    text(&hook.post("/rotate-secret", options).await.expect(200)["secret"])
}

/// Which of the secrets sign a request that is sent now.
async fn signing<const N: usize>(rig: &Rig, hook: &Hook, secrets: [&str; N]) -> [bool; N] {
    rig.emit().await;
    secrets.map(|secret| is_signed_with(&hook.last_request(), secret))
}

under_each_preset!(
    async fn the_old_secret_signs_for_the_presets_overlap(rig: &Rig) {
        let (hook, overlap) = (rig.hook([200]).await, rig.preset.rotation_overlap);
        let rotated_at = rig.now();

        let new = rotate(&hook, json!({})).await;

        rig.advance(overlap.saturating_sub(SECOND)).await;
        assert_eq!(signing(rig, &hook, [&hook.secret, &new]).await, [!overlap.is_zero(), true]);
        rig.advance_to(rig.now().max(rotated_at + overlap)).await;
        assert_eq!(signing(rig, &hook, [&hook.secret, &new]).await, [false, true]);
    }

    async fn each_old_secret_has_its_own_expiry(rig: &Rig) {
        let hook = rig.hook([200]).await;
        let second = rotate(&hook, json!({"overlap_seconds": 7_200})).await;
        let third = rotate(&hook, json!({"overlap_seconds": 3_600})).await;

        for valid in [[true, true, true], [true, false, true], [false, false, true]] {
            assert_eq!(signing(rig, &hook, [&hook.secret, &second, &third]).await, valid);
            rig.advance(HOUR).await;
        }
    }

    async fn a_second_rotation_25_hours_later_has_its_full_overlap(rig: &Rig) {
        rig.set_policy(json!({"rotation_overlap_seconds": 86_400})).await;
        let hook = rig.hook([200]).await;
        let second = rotate(&hook, json!({})).await;
        rig.advance(25 * HOUR).await;

        let third = rotate(&hook, json!({})).await;
        rig.advance(DAY - SECOND).await;

        assert_eq!(signing(rig, &hook, [&hook.secret, &second, &third]).await, [false, true, true]);
    }

    async fn a_sixth_valid_secret_is_refused_until_one_expires(rig: &Rig) {
        let (hook, overlap) = (rig.hook([200]).await, json!({"overlap_seconds": 60}));
        for _ in 0..4 {
            rotate(&hook, overlap.clone()).await;
        }

        let refusal = hook.post("/rotate-secret", overlap.clone()).await.expect(422);
        assert_eq!(refusal["error"]["name"], "WebhookTooManySecrets");
        rig.advance(MINUTE).await;
        rotate(&hook, overlap).await;
    }

    async fn no_overlap_revokes_all_old_secrets_and_is_never_refused(rig: &Rig) {
        let hook = rig.hook([200]).await;
        for _ in 0..4 {
            rotate(&hook, json!({"overlap_seconds": 3_600})).await;
        }

        let only = rotate(&hook, json!({"overlap_seconds": 0})).await;

        assert_eq!(signing(rig, &hook, [&only]).await, [true]);
        assert!(!hook.last_request().header("webhook-signature").unwrap().contains(' '));
    }

    async fn a_waiting_retry_is_signed_with_the_secret_brought_to_a_rotation(rig: &Rig) {
        let hook = rig.hook([500, 200]).await;
        let brought = format!("whsec_{}", BASE64_STANDARD.encode([7; 32]));
        rig.emit().await;

        rotate(&hook, json!({"secret": brought, "overlap_seconds": 0})).await;
        rig.drain().await;

        assert!(is_signed_with(&hook.last_request(), &brought));
        assert!(!is_signed_with(&hook.last_request(), &hook.secret));
    }
);
