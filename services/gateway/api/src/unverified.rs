//! Reading a webhook's body. It must be read before its signature can be checked, so anyone can send one.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use futures::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};

const BYTES_AT_ONCE: usize = 128 << 20;
const BODY_WAIT: Duration = Duration::from_secs(10);

/// Bounds the memory that strangers can take. It counts bytes as they come, so a sender who stalls holds no more
/// than they have sent, and not for long.
pub struct UnverifiedBodies(Semaphore);

/// Why a body was not read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    Oversized,
    /// It broke off, or did not come whole in ten seconds.
    Late,
    /// Other bodies hold all the memory for now.
    Busy,
}

impl Default for UnverifiedBodies {
    fn default() -> Self {
        Self(Semaphore::new(BYTES_AT_ONCE))
    }
}

impl UnverifiedBodies {
    /// The bytes stay counted until the permit is dropped.
    pub async fn read(&self, body: Body, limit: usize) -> Result<(Vec<u8>, SemaphorePermit<'_>), Unread> {
        if body.size_hint().lower() > limit as u64 {
            return Err(Unread::Oversized);
        }
        let take = |count: usize| self.0.try_acquire_many(count as u32).map_err(|_| Unread::Busy);
        let read = async {
            let (mut chunks, mut bytes, mut room) = (body.into_data_stream(), Vec::new(), take(0)?);
            while let Some(chunk) = chunks.next().await {
                let chunk = chunk.map_err(|_| Unread::Late)?;
                if bytes.len() + chunk.len() > limit {
                    return Err(Unread::Oversized);
                }
                room.merge(take(chunk.len())?);
                bytes.extend_from_slice(&chunk);
            }
            Ok((bytes, room))
        };
        tokio::time::timeout(BODY_WAIT, read).await.map_err(|_| Unread::Late)?
    }
}
