//! Errors as OpenAI's clients read them.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use guildhall_proto::common::{TurnResult, TurnStatus};
use serde_json::{Value, json};
use tonic::{Code, Status};

const WRONG_TOKEN: &str = "invalid_api_key";

#[derive(Debug)]
pub struct HttpError {
    status: StatusCode,
    code: &'static str,
    message: String,
    /// Set once the message is stored.
    message_id: Option<String>,
}

impl HttpError {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), message_id: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Status::invalid_argument(message).into()
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    pub fn about(self, message_id: &str) -> Self {
        Self { message_id: Some(message_id.to_owned()), ..self }
    }

    /// Passes a turn that replied or chose silence.
    pub fn check(result: TurnResult) -> Result<TurnResult, Self> {
        match result.status() {
            TurnStatus::Answered | TurnStatus::Silent => Ok(result),
            TurnStatus::Refused => Err(Self::new(StatusCode::UNPROCESSABLE_ENTITY, "turn_refused", result.text)),
            _ => Err(Self::new(StatusCode::BAD_GATEWAY, "turn_failed", result.text)),
        }
    }

    pub fn body(&self) -> Value {
        let kind = if self.status.is_client_error() { "invalid_request_error" } else { "server_error" };
        json!({ "id": self.message_id, "error": { "message": self.message, "type": kind, "code": self.code } })
    }
}

impl From<Status> for HttpError {
    fn from(status: Status) -> Self {
        let (http, code) = match status.code() {
            Code::InvalidArgument | Code::OutOfRange => (StatusCode::BAD_REQUEST, "invalid_request"),
            Code::Unauthenticated => (StatusCode::UNAUTHORIZED, WRONG_TOKEN),
            Code::PermissionDenied => (StatusCode::FORBIDDEN, "permission_denied"),
            Code::NotFound => (StatusCode::NOT_FOUND, "model_not_found"),
            Code::Aborted => (StatusCode::CONFLICT, "interrupted"),
            Code::ResourceExhausted => (StatusCode::TOO_MANY_REQUESTS, "overloaded"),
            Code::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            Code::DeadlineExceeded => (StatusCode::GATEWAY_TIMEOUT, "timeout"),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        };
        Self::new(http, code, status.message())
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        // OpenAI's clients retry a 5xx by themselves, which would run a stored message's tools a second time.
        let no_retry = self.message_id.is_some().then_some([("x-should-retry", "false")]);
        let scheme = (self.code == WRONG_TOKEN).then_some([("www-authenticate", "Bearer")]);
        (self.status, no_retry, scheme, Json(self.body())).into_response()
    }
}
