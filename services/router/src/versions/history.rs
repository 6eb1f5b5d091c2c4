//! Looking back at the config's versions.

use guildhall_config::{ConfigErrors, Document};
use guildhall_proto::common::ConfigVersion;
use guildhall_proto::router::{ConfigDifference, ConfigVersionSummary, DiffConfigResponse};

use super::{VersionError, Versions, blocking, change, paths};

/// The nearest earlier version with another text: a change of `.env` alone makes a version too.
pub(super) async fn config_before(versions: &Versions, version: &ConfigVersion) -> Result<ConfigVersion, VersionError> {
    let mut number = version.number;
    while let Some(earlier) = versions.store.config_version_before(number).await? {
        if earlier.text != version.text {
            return Ok(earlier);
        }
        number = earlier.number;
    }
    Err(VersionError::NothingEarlier)
}

/// Up to `count` versions from `first` downwards, and whether earlier ones are kept.
pub(super) async fn summaries(
    versions: &Versions,
    first: u64,
    count: usize,
) -> Result<(Vec<ConfigVersionSummary>, bool), VersionError> {
    let mut summaries = Vec::new();
    let mut next = versions.store.config_version_before(first.saturating_add(1)).await?;
    while let Some(version) = next.take_if(|_| summaries.len() < count) {
        next = versions.store.config_version_before(version.number).await?;
        let ConfigVersion { number, text, create_time, origin, .. } = version;
        let before = next.as_ref().map(|earlier| earlier.text.clone()).unwrap_or_default();
        let changed_paths = blocking(move || Ok(paths::changed_in(&before, &text))).await?;
        summaries.push(ConfigVersionSummary { number, create_time, origin, changed_paths });
    }
    Ok((summaries, next.is_some()))
}

pub(super) async fn diff(versions: &Versions, from: u64, to: u64) -> Result<DiffConfigResponse, VersionError> {
    let to = versions.stored(to).await?;
    let from = if from == 0 { config_before(versions, &to).await? } else { versions.stored(from).await? };
    let env = versions.env.clone();
    blocking(move || {
        let parse = |version: &ConfigVersion| Document::parse(&version.text, &env);
        let parsed: Result<_, ConfigErrors> = parse(&from).and_then(|before| Ok((before, parse(&to)?)));
        let difference = match parsed {
            Ok((before, after)) => change::difference(&before, &after),
            // A version may no longer parse under today's variables.
            Err(_) => ConfigDifference { diff: change::text_diff(&from.text, &to.text), ..Default::default() },
        };
        Ok(DiffConfigResponse { from_version: from.number, to_version: to.number, difference: Some(difference) })
    })
    .await
}
