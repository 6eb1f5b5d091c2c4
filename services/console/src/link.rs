//! One-time sign-in links. Whoever holds the operator's token can sign one, with no call to the gateway.

use jiff::Timestamp;
use ring::hmac;

/// How long a link works.
pub const LINK_MINUTES: i64 = 15;

/// A link that signs the operator in, once. Its code is in the URL's fragment, so a proxy can't log it and a link
/// preview can't use it up.
pub fn sign_in_link(base: &str, operator_token: &str) -> String {
    format!("{}/sign-in#{}", base.trim_end_matches('/'), code(operator_token, Timestamp::now()))
}

fn code(operator_token: &str, now: Timestamp) -> String {
    let claim = format!("{}.{}", now.as_second() + LINK_MINUTES * 60, hex::encode(rand::random::<[u8; 8]>()));
    format!("{claim}.{}", hex::encode(hmac::sign(&key(operator_token), message(&claim).as_bytes())))
}

/// The signed part of a code, if the code is genuine and has not expired. This part identifies the link, because the
/// signature can be written in more than one way.
pub fn verify<'a>(code: &'a str, operator_token: &str, now: Timestamp) -> Option<&'a str> {
    let (claim, signature) = code.rsplit_once('.')?;
    hmac::verify(&key(operator_token), message(claim).as_bytes(), &hex::decode(signature).ok()?).ok()?;
    let expiry: i64 = claim.split_once('.')?.0.parse().ok()?;
    // Twice the lifetime allows for the signer's clock, and is less than the time for which a used link is remembered.
    (1..=2 * LINK_MINUTES * 60).contains(&(expiry - now.as_second())).then_some(claim)
}

fn key(operator_token: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, operator_token.as_bytes())
}

fn message(claim: &str) -> String {
    format!("guildhall console link {claim}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_holds_only_for_its_token_its_time_and_its_own_text() {
        let at = |minutes: i64| Timestamp::from_second(1_800_000_000 + minutes * 60).unwrap();
        let code = code("token", at(0));
        assert!(verify(&code, "token", at(14)).is_some());
        assert_eq!(verify(&code, "token", at(15)), None);
        assert_eq!(verify(&code, "token", at(-60)), None);
        assert_eq!(verify(&code, "other", at(0)), None);
        assert_eq!(verify(&code.replacen("900.", "901.", 1), "token", at(0)), None);
    }
}
