//! Reading a request's body, within the limits on size, time and memory.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use futures::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::Status;

use crate::http_error::HttpError;

/// Callers who may wait for an answer at once.
const MAX_WAITING: usize = 20_000;
/// A body may be larger than this only by the files in it.
pub const MAX_TEXT_BYTES: usize = 2 << 20;
/// Room for 32 MiB of files in base64, and the text.
const MAX_BODY_BYTES: usize = 48 << 20;
/// Further large bodies wait unread, so that they take no memory.
const LARGE_BODIES_AT_ONCE: usize = 4;
/// A parsed value takes far more memory than its few bytes of JSON, so their number has a limit of its own.
const MAX_VALUES: usize = 1 << 20;
const BODY_WAIT: Duration = Duration::from_secs(120);
/// A sender who stalls must not keep one of the places for large bodies.
const PIECE_WAIT: Duration = Duration::from_secs(30);

pub struct Intake {
    waiting: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

/// One caller's place among those who wait.
pub struct Waiting {
    _slot: OwnedSemaphorePermit,
    large: Option<OwnedSemaphorePermit>,
}

impl Waiting {
    /// Lets the next large body be read. Call it once this one's files are saved.
    pub fn release_body(&mut self) {
        self.large = None;
    }
}

impl Intake {
    pub fn new() -> Self {
        Self { waiting: Semaphore::new(MAX_WAITING).into(), large: Semaphore::new(LARGE_BODIES_AT_ONCE).into() }
    }

    pub async fn read<T: Send + 'static>(
        &self,
        body: Body,
        parse: fn(&[u8]) -> Result<T, HttpError>,
    ) -> Result<(T, Waiting), HttpError> {
        let busy = |_| Status::resource_exhausted("too many callers wait for answers; retry, or add a gateway");
        let mut waiting = Waiting { _slot: self.waiting.clone().try_acquire_owned().map_err(busy)?, large: None };
        let bytes = tokio::time::timeout(BODY_WAIT, self.bytes(body, &mut waiting)).await.map_err(|_| late())??;
        if waiting.large.is_none() {
            return Ok((parse(&bytes)?, waiting));
        }
        // Parsing and decoding this much would hold up every other caller of the thread.
        let parsed = tokio::task::spawn_blocking(move || {
            let values = bytes.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
            (if values > MAX_VALUES { Err(too_much_text()) } else { parse(&bytes) }).map(|parsed| (parsed, waiting))
        });
        parsed.await.map_err(|error| Status::internal(error.to_string()))?
    }

    async fn bytes(&self, body: Body, waiting: &mut Waiting) -> Result<Vec<u8>, HttpError> {
        let (mut bytes, mut pieces) = (Vec::new(), body.into_data_stream());
        while let Some(piece) = tokio::time::timeout(PIECE_WAIT, pieces.next()).await.map_err(|_| late())? {
            let piece = piece.map_err(|_| late())?;
            if bytes.len() + piece.len() > MAX_BODY_BYTES {
                return Err(HttpError::too_large("the body is over the limit of 48 MiB; send fewer or smaller files"));
            }
            bytes.extend_from_slice(&piece);
            if bytes.len() > MAX_TEXT_BYTES && waiting.large.is_none() {
                waiting.large = self.large.clone().acquire_owned().await.ok();
            }
        }
        Ok(bytes)
    }
}

pub fn too_much_text() -> HttpError {
    HttpError::too_large("the request's text is over the limit of 2 MiB; shorten the history, or start a new chat")
}

fn late() -> HttpError {
    HttpError::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body came too slowly, or broke off; send it again")
}
