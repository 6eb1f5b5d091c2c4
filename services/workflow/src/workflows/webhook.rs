//! A signed request that starts a run. It takes GitHub's signature, and that of Standard Webhooks.

use std::collections::HashMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use guildhall_config::Secret;
use guildhall_proto::workflow::{GivenInputs, ReceiveWebhookRequest, ReceiveWebhookResponse};
use guildhall_store::workflow::workflows::StoredWorkflow;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use sha2::Sha256;
use tonic::Status;
use tracing::warn;

use super::inputs::Unlisted;
use super::start::{self, Trigger};
use crate::engine::{Engine, Error, Result};
use crate::names::digest;

/// How far a signed time may be from ours.
const TOLERANCE_SECONDS: u64 = 300;

pub async fn receive(engine: &Engine, request: &ReceiveWebhookRequest) -> Result<ReceiveWebhookResponse> {
    let ReceiveWebhookRequest { name, headers, body } = request;
    let workflow = StoredWorkflow::read(&engine.store, name).await?.workflow;
    if workflow.webhook_variable.is_empty() || workflow.retired {
        return Err(Error::not_found("no workflow of that name has a `webhook`"));
    }
    let secret = engine.snapshot().env.resolve(&Secret::variable(&workflow.webhook_variable)).map_err(|error| {
        warn!("a webhook for {name} is refused: {error}");
        Error::precondition("this webhook has no secret yet; the workflow service's log says which")
    })?;
    let key = verify(secret.expose_secret(), headers, body, Timestamp::now()).map_err(Status::unauthenticated)?;
    if headers.get("x-github-event").is_some_and(|event| event == "ping") {
        return Ok(ReceiveWebhookResponse::default());
    }
    let not_json = |_| Error::invalid("the body is not JSON; have it sent as application/json");
    let json = if body.is_empty() {
        String::new()
    } else {
        serde_json::from_slice::<serde_json::Value>(body).map_err(not_json)?.to_string()
    };
    let inputs = GivenInputs { json, pairs: Vec::new() };
    let trigger =
        Trigger { name, key, due: engine.clock.now(), inputs, unlisted: Unlisted::LeftOut, started_by: "webhook" };
    let started = start::on_trigger(engine, &trigger).await.map_err(|error| match error {
        // A faulty file's error quotes the file, which is not for the sender.
        Error::Call(status) if status.code() == tonic::Code::FailedPrecondition => {
            Error::precondition("the workflow can't run now; its owner can see why with `guildhall workflow list`")
        }
        error => error,
    })?;
    Ok(ReceiveWebhookResponse {
        run_ids: started.runs.into_iter().map(|run| run.id).collect(),
        duplicate: started.is_repeat,
    })
}

/// Gives what tells this delivery from every other. That is always something signed, so a copy can't pass for new.
fn verify(
    secret: &str,
    headers: &HashMap<String, String>,
    body: &[u8],
    now: Timestamp,
) -> Result<String, &'static str> {
    let header = |name: &str| headers.get(name).map(String::as_str);
    let signs = |key: &[u8], before: &str, signature: &[u8]| {
        Hmac::<Sha256>::new_from_slice(key)
            .is_ok_and(|mac| mac.chain_update(before).chain_update(body).verify_slice(signature).is_ok())
    };
    let (is_signed, key) = match ["webhook-id", "webhook-timestamp", "webhook-signature", "x-hub-signature-256"]
        .map(header)
    {
        [Some(id), Some(time), Some(signatures), _] => {
            if !time.parse::<i64>().is_ok_and(|time| time.abs_diff(now.as_second()) <= TOLERANCE_SECONDS) {
                return Err("webhook-timestamp is over five minutes from now");
            }
            // The standard's libraries read a secret as base64, and a script of one's own is likely to take it as it is.
            let keys = [STANDARD.decode(secret.trim_start_matches("whsec_")).ok(), Some(secret.as_bytes().to_vec())];
            let mut given = signatures.split(' ').filter_map(|it| STANDARD.decode(it.strip_prefix("v1,")?).ok());
            (
                given.any(|it| keys.iter().flatten().any(|key| signs(key, &format!("{id}.{time}."), &it))),
                digest(["id", id]),
            )
        }
        [.., Some(signature)] => {
            let given = signature.strip_prefix("sha256=").and_then(|it| hex::decode(it).ok());
            (given.is_some_and(|it| signs(secret.as_bytes(), "", &it)), digest([b"body".as_slice(), body]))
        }
        _ => return Err("sign the request, with X-Hub-Signature-256 or with the three headers of Standard Webhooks"),
    };
    if is_signed { Ok(key) } else { Err("the signature is not that of this body and the workflow's secret") }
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
