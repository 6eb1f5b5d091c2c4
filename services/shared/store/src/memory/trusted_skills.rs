//! The version of each skill that an owner trusts, by the skill's folder in the home. It never expires.

use redis::Cmd;

use crate::{Commit, Store, StoreError};

const TRUSTED: &str = "skills:trusted";
/// Each value is a version and then its hosts, with spaces between.
const CONFIRMED: &str = "skills:confirmed";

/// The trusted version of a folder. If the folder has none yet, `version` becomes it.
pub async fn get_or_set(store: &Store, folder: &str, version: &str) -> Result<String, StoreError> {
    store.write(&[Cmd::hset_nx(TRUSTED, folder, version), Cmd::hget(TRUSTED, folder)]).await
}

pub fn set(commit: &mut Commit, folder: &str, version: &str) {
    commit.write(&Cmd::hset(TRUSTED, folder, version));
}

/// Records the hosts that an owner was shown for this version, in place of those of any other.
pub fn confirm_hosts(commit: &mut Commit, folder: &str, version: &str, hosts: &[String]) {
    commit.write(&Cmd::hset(CONFIRMED, folder, format!("{version} {}", hosts.join(" "))));
}

/// None, unless an owner confirmed them for this very version.
pub async fn confirmed_hosts(store: &Store, folder: &str, version: &str) -> Result<Vec<String>, StoreError> {
    let stored: Option<String> = store.query(&Cmd::hget(CONFIRMED, folder)).await?;
    let mut words = stored.as_deref().unwrap_or_default().split_whitespace();
    Ok(if words.next() == Some(version) { words.map(str::to_owned).collect() } else { Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn the_first_version_is_trusted_until_another_is_set() {
        let store = TestStore::start().await;
        for version in ["v1", "v2"] {
            assert_eq!(get_or_set(&store, "skills/a", version).await.unwrap(), "v1");
        }
        let mut commit = Commit::new();
        set(&mut commit, "skills/a", "v2");
        commit.run(&store).await.unwrap();
        assert_eq!(get_or_set(&store, "skills/a", "v3").await.unwrap(), "v2");
        assert_eq!(store.keys().await, ["skills:trusted"]);
    }
}
