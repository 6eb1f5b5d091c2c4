//! Notices a saved file. It compares content, since rename, bind mounts and swapped links each defeat file events.

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::{VersionError, Versions, blocking, log_refusal};

const POLL: Duration = Duration::from_millis(120);

impl Versions {
    /// Takes in each save of the config or `.env`, and SIGUSR1, until shutdown.
    pub async fn run(self, shutdown: CancellationToken) {
        let mut signal = self.reload_signal.lock().await;
        let (mut seen, mut failing) = (None, false);
        loop {
            let signalled = tokio::select! {
                () = shutdown.cancelled() => return,
                Some(()) = signal.recv() => true,
                () = tokio::time::sleep(POLL) => false,
            };
            let file = self.file.clone();
            let saved = blocking(move || Ok(file.read())).await.ok();
            // A file that is being written looks different at each poll.
            let is_new_and_settled = saved == seen && saved != *self.taken.lock().await;
            seen = saved;
            if !signalled && !is_new_and_settled {
                continue;
            }
            match self.reload(if signalled { "signal" } else { "file" }).await {
                Ok(()) => failing = false,
                Err(VersionError::Invalid(errors)) => log_refusal(&errors),
                Err(error) if !std::mem::replace(&mut failing, true) => warn!("can't store the config yet: {error}"),
                Err(_) => {}
            }
        }
    }
}
