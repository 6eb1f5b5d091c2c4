//! Takes each HTTP request to the part of the fake that answers it.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::errors::{self, Refusal};
use super::provider::{self, Endpoint};
use super::wire::Wire;
use super::{Mind, ModelRequest, Reply, audio, embeddings, listing, rules};

const MAX_RECORDED: usize = 50_000;

pub async fn answer(
    State(mind): State<Arc<Mutex<Mind>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if let Some(answer) = audio::answer(uri.path(), &headers, &body) {
        return answer.unwrap_or_else(|refusal| {
            mind.lock().unwrap().violations.push(refusal.violation(""));
            StatusCode::BAD_REQUEST.into_response()
        });
    }
    let Some((provider, endpoint)) = provider::route(&method, uri.path()) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let refuse = |refusal: Refusal| {
        mind.lock().unwrap().violations.push(refusal.violation(provider));
        errors::respond(provider, endpoint.wire(), &refusal.reply(provider, endpoint.wire()))
    };
    let admission = provider::admit(provider, endpoint, &uri, &headers);
    let Ok(body) = (if method == Method::GET { Ok(Value::Null) } else { serde_json::from_slice(&body) }) else {
        return refuse(Refusal::new("the body is not JSON"));
    };
    match (endpoint, admission) {
        (_, Err(refusal)) if refusal.status == 404 => refuse(refusal),
        (Endpoint::Generate(wire), admission) => {
            let (request, complaint) = ModelRequest::read(wire, provider, uri.path(), headers, body);
            let refusal = admission.and_then(|()| rules::check(wire, &request, complaint)).err();
            generate(&mind, wire, &request, refusal).await
        }
        (_, Err(refusal)) => refuse(refusal),
        (Endpoint::Embed(wire), Ok(())) => match embeddings::embed(provider, wire, &body) {
            Ok((texts, vectors)) => {
                mind.lock().unwrap().embedded.extend(texts);
                Json(vectors).into_response()
            }
            Err(refusal) => refuse(refusal),
        },
        (Endpoint::List(wire), Ok(())) => {
            listing::respond(provider, wire, uri.path(), mind.lock().unwrap().served.as_deref())
        }
    }
}

async fn generate(mind: &Mutex<Mind>, wire: Wire, request: &ModelRequest, refusal: Option<Refusal>) -> Response {
    let reply = decide(mind, wire, request, refusal);
    reply.wait().await;
    if reply.status != 200 || reply.body.is_some() {
        return errors::respond(&request.provider, wire, &reply);
    }
    let frames = wire.write(request, &reply);
    if !reply.calls.is_empty() {
        mind.lock().unwrap().ledger.record(request, &reply, &frames.owed);
    }
    wire.stream(frames, &reply)
}

fn decide(mind: &Mutex<Mind>, wire: Wire, request: &ModelRequest, refusal: Option<Refusal>) -> Reply {
    let mut mind = mind.lock().unwrap();
    let is_upkeep = request.last_user_text().contains("⟦This conversation has ended")
        || request.system.starts_with("You keep your own long-term memory");
    let requests = if is_upkeep { &mut mind.upkeep_requests } else { &mut mind.requests };
    if requests.len() < MAX_RECORDED {
        requests.push(request.clone());
    }
    if let Some(refusal) = refusal.or_else(|| mind.ledger.check(request).err()) {
        mind.violations.push(refusal.violation(&request.provider));
        if !refusal.is_silent() {
            return refusal.reply(&request.provider, wire);
        }
    }
    let (scripted, responder) = match is_upkeep {
        true => (None, mind.upkeep_responder.clone()),
        false => (mind.script.pop_front(), mind.responder.clone()),
    };
    drop(mind);
    let reply = scripted.or_else(|| Some(responder?(request))).unwrap_or_else(|| Reply::text("ok"));
    reply.in_style_of(&request.provider)
}
