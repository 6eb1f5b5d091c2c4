//! The ways that a call to a platform fails, sorted by what may be done next.

use std::time::Duration;

use guildhall_store::StoreError;
use tokio::time::sleep;

const READ_ATTEMPTS: u32 = 3;
const LONGEST_READ_PAUSE: Duration = Duration::from_secs(15);

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Fault {
    /// Nothing was done, and the platform says when to come back.
    #[error("rate limited for {:.1} s", .0.as_secs_f64())]
    Throttled(Duration),
    /// Nothing was done, and a later try may work.
    #[error("{0}")]
    Unavailable(String),
    /// It may or may not have been done.
    #[error("{0}")]
    Unconfirmed(String),
    /// Nothing was done, and the same call would fail again. `code` is the platform's own.
    #[error("{detail}")]
    Refused { code: String, detail: String },
}

impl Fault {
    /// A refusal of our own, with no platform code.
    pub fn refused(detail: impl Into<String>) -> Self {
        Self::Refused { code: String::new(), detail: detail.into() }
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused { .. })
    }

    pub fn has_code(&self, codes: &[&str]) -> bool {
        matches!(self, Self::Refused { code, .. } if codes.contains(&code.as_str()))
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// Pauses that double from one second, unless the platform has named its own.
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub fn up_to(longest: Duration) -> Self {
        Self { next: Duration::from_secs(1), longest }
    }

    pub fn after(&mut self, fault: &Fault) -> Duration {
        if let Fault::Throttled(wait) = fault {
            return *wait;
        }
        let pause = self.next;
        self.next = (pause * 2).min(self.longest);
        pause
    }
}

/// Makes a call that is safe to repeat, up to three times.
pub async fn repeatable<T, Call>(call: impl Fn() -> Call) -> Result<T, Fault>
where
    Call: Future<Output = Result<T, Fault>>,
{
    let mut backoff = Backoff::up_to(LONGEST_READ_PAUSE);
    for _ in 1..READ_ATTEMPTS {
        let fault = match call().await {
            Err(fault) if !fault.is_refusal() => fault,
            settled => return settled,
        };
        let pause = backoff.after(&fault);
        if pause > LONGEST_READ_PAUSE {
            return Err(fault);
        }
        sleep(pause).await;
    }
    call().await
}

/// Turns a refusal into `None`, for a call whose refusal is an answer.
pub fn unless_refused<T>(result: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match result {
        Err(fault) if fault.is_refusal() => Ok(None),
        result => result.map(Some),
    }
}
