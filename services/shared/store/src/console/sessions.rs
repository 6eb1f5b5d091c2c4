//! Browser sessions. Each holds the encrypted token that it began with.

use std::time::Duration;

use redis::Cmd;

use crate::{Store, StoreError};

/// The hash of a session's cookie. The cookie itself is never stored, because it decrypts the token.
pub struct CookieDigest(pub String);

fn key(session: &CookieDigest) -> String {
    format!("console:session:{}", session.0)
}

pub async fn save(
    store: &Store,
    session: &CookieDigest,
    encrypted_token: &[u8],
    lifetime: Duration,
) -> Result<(), StoreError> {
    store.write(&[Cmd::set_ex(key(session), encrypted_token, lifetime.as_secs())]).await
}

/// The encrypted token, unless the session has ended.
pub async fn load(store: &Store, session: &CookieDigest) -> Result<Option<Vec<u8>>, StoreError> {
    store.query(&Cmd::get(key(session))).await
}

pub async fn delete(store: &Store, session: &CookieDigest) -> Result<(), StoreError> {
    store.query(&Cmd::del(key(session))).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn a_session_keeps_its_bytes_until_it_expires_or_is_deleted() {
        let store = TestStore::start().await;
        let [ann, bob] = ["a1", "b2"].map(|digest| CookieDigest(digest.to_owned()));
        for session in [&ann, &bob] {
            save(&store, session, b"\xff\0", Duration::from_secs(3600)).await.unwrap();
        }
        assert_eq!(store.keys().await, ["console:session:a1", "console:session:b2"]);
        let seconds: i64 = store.query(&Cmd::ttl("console:session:a1")).await.unwrap();
        assert!((3000..=3600).contains(&seconds), "{seconds}");

        delete(&store, &ann).await.unwrap();
        assert_eq!(load(&store, &ann).await.unwrap(), None);
        assert_eq!(load(&store, &bob).await.unwrap(), Some(b"\xff\0".to_vec()));
    }
}
