//! Pages of a sorted set.

use crate::{Store, StoreError};

type Result<T> = std::result::Result<T, StoreError>;

/// Members from the highest score down, and the token of the page after. A token is `score:count`: where the last
/// page ended, and how many members of that score have been given, so that newer members don't shift a page.
pub async fn newest_first(store: &Store, key: &str, size: usize, token: &str) -> Result<(Vec<Vec<u8>>, String)> {
    let (from, given): (i64, usize) = match token.split_once(':') {
        None if token.is_empty() => Some((i64::MAX, 0)),
        parts => parts.and_then(|(score, count)| Some((score.parse().ok()?, count.parse().ok()?))),
    }
    .ok_or(StoreError::BadPageToken)?;
    let mut read = redis::cmd("ZREVRANGEBYSCORE");
    read.arg(key).arg(from).arg("-inf").arg("WITHSCORES").arg("LIMIT").arg(given).arg(size + 1);
    let mut page: Vec<(Vec<u8>, i64)> = store.query(&read).await?;
    let has_more = page.len() > size;
    page.truncate(size);
    let next = page.last().filter(|_| has_more).map(|&(_, last)| {
        let here = page.iter().filter(|(_, score)| *score == last).count();
        format!("{last}:{}", here + if last == from { given } else { 0 })
    });
    Ok((page.into_iter().map(|(member, _)| member).collect(), next.unwrap_or_default()))
}

/// The records that a page of ids names, each under `prefix` and its id. Those past their retention are left out.
pub async fn records<M>(store: &Store, prefix: &str, ids: &[Vec<u8>]) -> Result<Vec<M>>
where
    M: prost::Message + Default,
{
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let keys: Vec<Vec<u8>> = ids.iter().map(|id| [prefix.as_bytes(), id].concat()).collect();
    store.messages(redis::cmd("MGET").arg(keys)).await
}
