use std::time::Duration;

use tokio::time::{Instant, sleep};

/// How long anything may take before a test gives up. It is far beyond need, as tests never judge speed.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Asks until `probe` gives `true` or `Some`, and returns what it found.
pub async fn eventually<P: Probe>(what: &str, mut probe: impl AsyncFnMut() -> P) -> P::Found {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(10);
    loop {
        if let Some(found) = probe().await.found() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for: {what}");
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(250));
    }
}

pub trait Probe {
    type Found;
    fn found(self) -> Option<Self::Found>;
}

impl Probe for bool {
    type Found = ();
    fn found(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Probe for Option<T> {
    type Found = T;
    fn found(self) -> Self {
        self
    }
}
