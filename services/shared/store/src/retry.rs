//! Trying again: after a passing failure, and after a commit that lost a race.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use guildhall_domain::{Classified, FailureKind};

use crate::StoreError;

/// Writers that collide wait for different times, so that they do not collide again.
const AFTER_CONFLICT: RetryPolicy =
    RetryPolicy::new(Duration::from_millis(1), Duration::from_millis(50)).attempts(32).with_jitter();

/// How often to try, and how long to pause in between. By default each pause is twice the one before.
#[derive(Debug, Clone, Copy)]
pub struct RetryPolicy {
    pauses: ExponentialBuilder,
    longest_pause: Duration,
}

impl RetryPolicy {
    /// It has no limit on attempts until [`Self::attempts`] sets one.
    pub const fn new(first_pause: Duration, longest_pause: Duration) -> Self {
        let pauses = ExponentialBuilder::new().with_min_delay(first_pause).with_max_delay(longest_pause);
        Self { pauses: pauses.without_max_times(), longest_pause }
    }

    /// The first attempt counts.
    pub const fn attempts(self, attempts: usize) -> Self {
        Self { pauses: self.pauses.with_max_times(attempts.saturating_sub(1)), ..self }
    }

    /// Makes each pause this many times the one before.
    pub const fn factor(self, factor: f32) -> Self {
        Self { pauses: self.pauses.with_factor(factor), ..self }
    }

    /// Makes each pause up to twice as long, at random.
    pub const fn with_jitter(self) -> Self {
        Self { pauses: self.pauses.with_jitter(), ..self }
    }

    /// The pauses, for a loop that does more between attempts than wait.
    pub fn backoff(self) -> Backoff {
        Backoff(self.pauses.build())
    }

    /// Makes a call that is safe to repeat. It gives up when the other side asks for more than the longest pause.
    pub async fn run<T, E: Classified, Call>(self, call: impl FnMut() -> Call) -> Result<T, E>
    where
        Call: Future<Output = Result<T, E>>,
    {
        let pause = move |error: &E, planned: Option<Duration>| match error.failure_kind() {
            FailureKind::Throttled(asked) => planned.and((asked <= self.longest_pause).then_some(asked)),
            _ => planned,
        };
        call.retry(self.pauses).when(|error| error.failure_kind().is_transient()).adjust(pause).await
    }
}

/// The pauses of one series of attempts.
#[derive(Debug)]
pub struct Backoff(backon::ExponentialBackoff);

impl Backoff {
    /// How long to wait after this failure, or `None` once the attempts are used up. A pause that the other side asked
    /// for takes the place of ours.
    pub fn after(&mut self, failure: FailureKind) -> Option<Duration> {
        self.0.next().map(|planned| if let FailureKind::Throttled(asked) = failure { asked } else { planned })
    }
}

/// An error that may be a commit's conflict.
pub trait MayConflict {
    fn is_conflict(&self) -> bool;
}

impl MayConflict for StoreError {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Conflict { .. })
    }
}

/// Repeats a read and its conditional commit while another writer gets in between.
pub async fn retry_on_conflict<T, E: MayConflict, Attempt>(attempt: impl FnMut() -> Attempt) -> Result<T, E>
where
    Attempt: Future<Output = Result<T, E>>,
{
    attempt.retry(AFTER_CONFLICT.pauses).when(E::is_conflict).await
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use tokio::time::Instant;

    use super::*;

    struct Failure(FailureKind);

    impl Classified for Failure {
        fn failure_kind(&self) -> FailureKind {
            self.0
        }
    }

    /// How many attempts a call that always fails so gets, and how many seconds they take.
    async fn outcome(kind: FailureKind) -> (u32, u64) {
        let (attempts, start) = (Cell::new(0), Instant::now());
        let policy = RetryPolicy::new(Duration::from_secs(1), Duration::from_secs(3)).attempts(4);
        let call = || async { Err::<(), _>(Failure(kind)).inspect_err(|_| attempts.set(attempts.get() + 1)) };
        assert!(policy.run(call).await.is_err());
        (attempts.get(), start.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn the_kind_of_failure_decides_whether_and_when_to_try_again() {
        assert_eq!(outcome(FailureKind::Unavailable).await, (4, 1 + 2 + 3));
        assert_eq!(outcome(FailureKind::Throttled(Duration::from_secs(3))).await, (4, 9));
        assert_eq!(outcome(FailureKind::Throttled(Duration::from_secs(60))).await, (1, 0));
        assert_eq!(outcome(FailureKind::Refused).await, (1, 0));
    }
}
