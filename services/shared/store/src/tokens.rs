//! Named API tokens, by their digest. They are kept until revoked.

use std::collections::HashMap;

use guildhall_proto::common::ApiToken;
use prost::Message;
use redis::Cmd;

use crate::{Commit, Store, StoreError, decode};

const BY_DIGEST: &str = "tokens";
const DIGESTS: &str = "tokens:by-name";

impl Store {
    pub async fn api_token(&self, digest: &str) -> Result<Option<ApiToken>, StoreError> {
        self.message(&Cmd::hget(BY_DIGEST, digest)).await
    }

    pub async fn api_tokens(&self) -> Result<Vec<ApiToken>, StoreError> {
        let stored: HashMap<String, Vec<u8>> = self.query(&Cmd::hgetall(BY_DIGEST)).await?;
        let mut tokens = stored.values().map(|token| decode(token)).collect::<Result<Vec<ApiToken>, _>>()?;
        tokens.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(tokens)
    }

    /// A name that is taken is a conflict.
    pub async fn add_api_token(&self, digest: &str, token: &ApiToken) -> Result<(), StoreError> {
        Commit::new()
            .expect(&Cmd::hexists(DIGESTS, &token.name), 0)
            .write(&Cmd::hset(DIGESTS, &token.name, digest))
            .write(&Cmd::hset(BY_DIGEST, digest, token.encode_to_vec()))
            .run(self)
            .await
    }

    /// Returns whether a token had that name.
    pub async fn revoke_api_token(&self, name: &str) -> Result<bool, StoreError> {
        let Some(digest) = self.query::<Option<String>>(&Cmd::hget(DIGESTS, name)).await? else { return Ok(false) };
        Commit::new().write(&Cmd::hdel(DIGESTS, name)).write(&Cmd::hdel(BY_DIGEST, digest)).run(self).await?;
        Ok(true)
    }
}
