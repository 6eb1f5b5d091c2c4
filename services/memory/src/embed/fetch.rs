//! Downloading the local model from a Hugging Face hub.

use std::path::Path;
use std::time::Duration;

use guildhall_config::Env;
use tokio::io::AsyncWriteExt;
use tracing::info;

use super::local::{FILES, NAME};

const HUB: &str = "https://huggingface.co";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const STALL_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_BYTES: u64 = 2 << 30;

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("{}", with_causes(.0))]
    Http(#[from] reqwest::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the hub sent more than 2 GiB")]
    TooLarge,
}

/// Fetches the files that `dir` lacks. `progress` is told the bytes so far and in all, for each file in turn.
pub async fn fetch(dir: &Path, env: &Env, progress: impl Fn(u64, u64)) -> Result<(), FetchError> {
    let hub = env.get("HF_ENDPOINT").unwrap_or_else(|| HUB.to_owned());
    for name in FILES.into_iter().filter(|name| !dir.join(name).exists()) {
        info!("downloading {name} of {NAME} to {}", dir.display());
        guildhall_rpc::install_tls();
        let client = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(STALL_TIMEOUT).build()?;
        let url = format!("{}/{NAME}/resolve/main/{name}", hub.trim_end_matches('/'));
        let mut response = client.get(url).send().await?.error_for_status()?;
        tokio::fs::create_dir_all(dir).await?;
        // A file has its name only once it is whole.
        let part = dir.join(format!("{name}.part"));
        let mut file = tokio::fs::File::create(&part).await?;
        let (mut fetched, total) = (0, response.content_length().unwrap_or(0));
        while let Some(bytes) = response.chunk().await? {
            fetched += bytes.len() as u64;
            if fetched > MAX_BYTES {
                return Err(FetchError::TooLarge);
            }
            file.write_all(&bytes).await?;
            progress(fetched, total);
        }
        file.flush().await?;
        file.sync_all().await?;
        tokio::fs::rename(part, dir.join(name)).await?;
    }
    Ok(())
}

fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
