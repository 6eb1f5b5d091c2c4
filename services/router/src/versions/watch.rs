//! Notices a saved file. It compares content, because file events miss renames, bind mounts and swapped links.

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::{VersionError, Versions, blocking, log_refusal};

const POLL: Duration = Duration::from_millis(120);

pub(super) async fn run(versions: &Versions, shutdown: CancellationToken) {
    let mut signal = versions.reload_signal.lock().await;
    let (mut seen, mut failing) = (None, false);
    loop {
        let signalled = tokio::select! {
            () = shutdown.cancelled() => return,
            Some(()) = signal.recv() => true,
            () = tokio::time::sleep(POLL) => false,
        };
        let file = versions.file.clone();
        let saved = blocking(move || Ok(file.read())).await.ok();
        // A file that is being written looks different at each poll.
        let is_new_and_settled = saved == seen && saved != *versions.last_loaded.lock().await;
        seen = saved;
        if !signalled && !is_new_and_settled {
            continue;
        }
        match versions.reload(if signalled { "signal" } else { "file" }).await {
            Ok(()) => failing = false,
            Err(VersionError::Invalid(errors)) => log_refusal(&errors),
            Err(error) if !std::mem::replace(&mut failing, true) => warn!("can't store the config yet: {error}"),
            Err(_) => {}
        }
    }
}
