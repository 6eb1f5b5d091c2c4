//! Checking a request's signature: GitHub's, or that of Standard Webhooks.

use std::collections::HashMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use guildhall_store::refusals::Cause;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use sha2::Sha256;

use crate::names::digest;

/// How far a signed time may be from ours.
const TOLERANCE_SECONDS: u64 = 300;
/// A sender lists more than one only while it changes its secret, and each costs a pass over the body.
const MAX_SIGNATURES: usize = 8;

/// Gives what tells this delivery from every other. That is always something signed, so a copy can't pass for new.
pub fn verify(
    secret: &str,
    headers: &HashMap<String, String>,
    body: &[u8],
    now: Timestamp,
) -> Result<String, (Cause, &'static str)> {
    let header = |name: &str| headers.get(name).map(String::as_str);
    let signs = |key: &[u8], before: &str, signature: &[u8]| {
        Hmac::<Sha256>::new_from_slice(key)
            .is_ok_and(|mac| mac.chain_update(before).chain_update(body).verify_slice(signature).is_ok())
    };
    let wrong = (Cause::Unsigned, "the signature is not that of this body and the webhook's secret");
    match ["webhook-id", "webhook-timestamp", "webhook-signature", "x-hub-signature-256"].map(header) {
        [Some(id), Some(time), Some(signatures), _] => {
            // The standard's libraries read a secret as base64, and a script of one's own is likely to take it as it is.
            let decoded = STANDARD.decode(secret.trim_start_matches("whsec_")).ok().filter(|key| !key.is_empty());
            let keys = [decoded, Some(secret.as_bytes().to_vec())];
            let given = signatures.split(' ').filter_map(|it| STANDARD.decode(it.strip_prefix("v1,")?).ok());
            let signed = format!("{id}.{time}.");
            if !given.take(MAX_SIGNATURES).any(|it| keys.iter().flatten().any(|key| signs(key, &signed, &it))) {
                return Err(wrong);
            }
            let is_fresh = time.parse::<i64>().is_ok_and(|time| time.abs_diff(now.as_second()) <= TOLERANCE_SECONDS);
            is_fresh
                .then(|| digest(["id", id]))
                .ok_or((Cause::Stale, "webhook-timestamp is over five minutes from now"))
        }
        [.., Some(signature)] => {
            let given = signature.strip_prefix("sha256=").and_then(|it| hex::decode(it).ok());
            let is_signed = given.is_some_and(|it| signs(secret.as_bytes(), "", &it));
            is_signed.then(|| digest([b"body".as_slice(), body])).ok_or(wrong)
        }
        _ => Err((
            Cause::Unsigned,
            "sign the request, with X-Hub-Signature-256 or with the three headers of Standard Webhooks",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&str, &str)]) -> HashMap<String, String> {
        pairs.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
    }

    #[test]
    fn the_example_in_githubs_documentation_is_verified() {
        let signed = headers(&[(
            "x-hub-signature-256",
            "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17",
        )]);
        let verified = |body: &[u8]| verify("It's a Secret to Everybody", &signed, body, Timestamp::UNIX_EPOCH).is_ok();
        assert!(verified(b"Hello, World!") && !verified(b"Hello, World?"));
        assert!(verify("secret", &headers(&[]), b"", Timestamp::UNIX_EPOCH).is_err());
    }

    #[test]
    fn the_standards_own_example_is_verified_until_it_is_stale() {
        let signed = headers(&[
            ("webhook-id", "msg_p5jXN8AQM9LWM0D4loKWxJek"),
            ("webhook-timestamp", "1614265330"),
            ("webhook-signature", "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="),
        ]);
        let at = |second| {
            let now = Timestamp::from_second(second).unwrap();
            verify("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", &signed, br#"{"test": 2432232314}"#, now).is_ok()
        };
        assert!(at(1_614_265_630) && !at(1_614_265_631));
    }
}
