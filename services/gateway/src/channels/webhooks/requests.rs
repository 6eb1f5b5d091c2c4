//! A platform's requests: checking each, storing what it holds, and recording what is refused.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::routing::get;
use guildhall_api::{Unread, UnverifiedBodies};
use guildhall_domain::BotId;
use guildhall_proto::common::{Address, Outbound};
use guildhall_store::gateway::PrivateChat;
use guildhall_store::refusals::Cause;
use guildhall_store::{Commit, Store, StoreError};
use jiff::{SignedDuration, Timestamp};
use tokio::time::timeout;
use tracing::warn;

use crate::channels::Shared;
use crate::channels::adapter::{Arrival, News, Webhook, WebhookContent};

const MAX_BODY_BYTES: usize = 3 << 20;
/// Longer than the week for which a platform sends a message again, and shorter than the time for which its id is kept.
const OLDEST_MESSAGE: SignedDuration = SignedDuration::from_hours(10 * 24);
/// A refusal does not wait longer than this for its record.
const RECORD_TIME: Duration = Duration::from_secs(2);

type Answer = (StatusCode, String);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Refusal(Cause, &'static str);

const OVERSIZED: Refusal = Refusal(Cause::Oversized, "the body is over the limit of 3 MiB");
const STALE: Refusal = Refusal(Cause::Stale, "the message was written more than 10 days ago");
const REPLAYED: Refusal = Refusal(Cause::Replayed, "a message with this id has come before");
const FOR_ANOTHER_BOT: Refusal =
    Refusal(Cause::UnknownAddress, "the message is for a bot that no enabled account with this secret has");

enum Failure {
    Refused(Refusal),
    /// It was not stored, and the platform will send it again.
    Busy,
}

pub(in crate::channels) fn routes(shared: Arc<Shared>) -> Router {
    // What a request holds decides which account it is for, so an account's name in the address changes nothing.
    Router::new()
        .route("/platforms/{platform}", get(accept).post(accept))
        .route("/platforms/{platform}/{account}", get(accept).post(accept))
        .with_state((shared, Arc::new(UnverifiedBodies::default())))
}

async fn accept(
    State((shared, bodies)): State<(Arc<Shared>, Arc<UnverifiedBodies>)>,
    Path(mut parts): Path<HashMap<String, String>>,
    request: Request,
) -> Answer {
    let platform = parts.remove("platform").unwrap_or_default();
    let is_known = shared.config.current().config().channels.accounts_on(&platform).next().is_some();
    // Each address gets records of its own, so a stranger must not be able to make one up.
    let address = if is_known { format!("/platforms/{platform}") } else { "/platforms".to_owned() };
    let accounts = shared.accounts.enabled().into_iter().filter(|account| account.id.platform() == platform);
    let webhooks: Vec<_> = accounts.filter_map(|account| Some((account.id.clone(), account.webhook()?))).collect();
    let taken = if webhooks.is_empty() {
        let cause = if is_known { Cause::NotReady } else { Cause::UnknownAddress };
        Err(Failure::Refused(Refusal(cause, "no account that is enabled and has its tokens takes a webhook here")))
    } else {
        take(&shared.store, &address, webhooks, &bodies, request).await
    };
    match taken {
        Ok(answer) => answer,
        Err(Failure::Refused(refusal)) => (status(refusal), refuse(&shared.store, &address, refusal, "").await),
        Err(Failure::Busy) => (StatusCode::SERVICE_UNAVAILABLE, "The request was not stored. Send it again.".into()),
    }
}

/// Answers 200 only once all that the request holds is stored or refused. A platform sends it again otherwise.
async fn take(
    store: &Store,
    address: &str,
    mut webhooks: Vec<(BotId, Arc<dyn Webhook>)>,
    bodies: &UnverifiedBodies,
    request: Request,
) -> Result<Answer, Failure> {
    let (head, body) = request.into_parts();
    let (body, _room) = bodies.read(body, MAX_BODY_BYTES).await.map_err(|unread| match unread {
        Unread::Oversized => Failure::Refused(OVERSIZED),
        Unread::Late => Failure::Refused(Refusal(Cause::Unreadable, "the body did not come whole")),
        Unread::Busy => Failure::Busy,
    })?;
    let (request, mut fault) = (Request::from_parts(head, body.as_slice()), "");
    webhooks.retain(|(_, webhook)| webhook.verify(&request).map_err(|why| fault = why).is_ok());
    let (_, reader) = webhooks.first().ok_or(Failure::Refused(Refusal(Cause::Unsigned, fault)))?;
    let unreadable = |why| Failure::Refused(Refusal(Cause::Unreadable, why));
    let WebhookContent { news, mut response } = reader.unpack(&request).map_err(unreadable)?;

    let (count, mut refused) = (news.len(), Vec::new());
    for (recipient, news) in news {
        let id = if let News::Message { id, .. } = &news { Some(id.clone()) } else { None };
        let refusal = match webhooks.iter().find(|(_, webhook)| webhook.is_for(&recipient)) {
            Some((account, _)) => keep(store, account, news).await.map_err(|error| {
                warn!(account = account.as_str(), "a webhook's request was not stored: {error}");
                Failure::Busy
            })?,
            None => Some(FOR_ANOTHER_BOT),
        };
        if let Some((refusal, id)) = refusal.zip(id) {
            // Refusals that are alike share one record.
            if !refused.contains(&refusal) {
                response = refuse(store, address, refusal, &id).await;
            }
            refused.push(refusal);
        }
    }
    // A platform itself repeats messages, and sends those of other bots. It must not take either for a fault of ours.
    let is_stale = count > 0 && refused == vec![STALE; count];
    Ok((if is_stale { status(STALE) } else { StatusCode::OK }, response))
}

/// Queues one piece of news, or says why it does not.
async fn keep(store: &Store, account: &BotId, news: News) -> Result<Option<Refusal>, StoreError> {
    let (mut commit, now) = (Commit::new(), Timestamp::now());
    match news {
        News::Message { time, .. } if now.duration_since(time) > OLDEST_MESSAGE => return Ok(Some(STALE)),
        News::Message { id, time, opens_window, arrival: Arrival { conversation, payload } } => {
            commit.expect_new_webhook_message(account, &id).queue_webhook_payload(account, &conversation, payload);
            if opens_window {
                commit.record_heard(&PrivateChat::new(account, &conversation), time.min(now));
            }
        }
        News::Receipt { conversation, receipt } => {
            let (channel, account_id) = (account.platform().to_owned(), account.local_id().to_owned());
            let address = Some(Address { channel, account_id, conversation_id: conversation, ..Address::default() });
            commit.queue_outbound(&Outbound { address, receipt: Some(receipt), ..Outbound::default() });
        }
    }
    Ok((!commit.run_unless_done(store).await?).then_some(REPLAYED))
}

/// Records a refusal, and words it for the sender.
async fn refuse(store: &Store, address: &str, Refusal(cause, detail): Refusal, message_id: &str) -> String {
    match timeout(RECORD_TIME, store.record_refusal(address, cause, detail, message_id)).await {
        Ok(Ok(id)) => format!("Refused: {detail}. See: guildhall explain {id}"),
        _ => format!("Refused: {detail}."),
    }
}

fn status(Refusal(cause, _): Refusal) -> StatusCode {
    match cause {
        Cause::Unsigned => StatusCode::UNAUTHORIZED,
        Cause::Oversized => StatusCode::PAYLOAD_TOO_LARGE,
        Cause::UnknownAddress | Cause::NotReady => StatusCode::NOT_FOUND,
        _ => StatusCode::BAD_REQUEST,
    }
}
