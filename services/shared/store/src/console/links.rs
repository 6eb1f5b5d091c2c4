//! One-time sign-in links that have been used.

use std::time::Duration;

use crate::{Store, StoreError};

/// Returns whether this is the link's first use. `claim` is the signed part of its code.
pub async fn mark_used(store: &Store, claim: &str, remember_for: Duration) -> Result<bool, StoreError> {
    let mut mark = redis::cmd("SET");
    mark.arg(format!("console:link:{claim}")).arg(1).arg("NX").arg("EX").arg(remember_for.as_secs());
    Ok(store.write::<Option<String>>(&[mark]).await?.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn a_link_has_one_first_use_and_is_forgotten_in_time() {
        let store = TestStore::start().await;
        let mark = async |claim| mark_used(&store, claim, Duration::from_secs(3600)).await.unwrap();
        assert_eq!([mark("1.a").await, mark("1.a").await, mark("1.b").await], [true, false, true]);
        assert_eq!(store.keys().await, ["console:link:1.a", "console:link:1.b"]);
        let seconds: i64 = store.query(&redis::Cmd::ttl("console:link:1.a")).await.unwrap();
        assert!((3000..=3600).contains(&seconds), "{seconds}");
    }
}
