//! Downloading a model.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tracing::info;

/// The variable that names another hub, such as a mirror.
pub const ENDPOINT_VARIABLE: &str = "HF_ENDPOINT";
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

/// A model on the hub, and the files of it that we need.
pub struct Model {
    pub name: &'static str,
    pub files: &'static [&'static str],
}

impl Model {
    /// Where it is kept, under a home's `data` folder.
    pub fn folder_in(&self, data: &Path) -> PathBuf {
        data.join("models").join(self.name)
    }

    /// Fetches the files that `dir` lacks. `progress` is told the bytes so far and in all, for each file in turn.
    pub async fn fetch(&self, dir: &Path, hub: Option<&str>, progress: impl Fn(u64, u64)) -> Result<(), FetchError> {
        let (model, hub) = (self.name, hub.unwrap_or(HUB).trim_end_matches('/'));
        for name in self.files.iter().filter(|name| !dir.join(name).exists()) {
            info!("downloading {name} of {model} to {}", dir.display());
            let client =
                reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(STALL_TIMEOUT).build()?;
            let mut response =
                client.get(format!("{hub}/{model}/resolve/main/{name}")).send().await?.error_for_status()?;
            tokio::fs::create_dir_all(dir).await?;
            // A file has its name only once it is whole. Replicas that share the folder write the same bytes to the
            // same places, so none may cut the file short.
            let part = dir.join(format!("{name}.part"));
            let mut file = tokio::fs::File::options().write(true).create(true).truncate(false).open(&part).await?;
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
            file.set_len(fetched).await?;
            file.sync_all().await?;
            if !dir.join(name).exists() {
                tokio::fs::rename(part, dir.join(name)).await?;
            }
        }
        Ok(())
    }
}

fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
