//! Answers from a platform that stay true for a while.

use std::hash::Hash;
use std::time::Duration;

use moka::sync::Cache;

const MAX_ENTRIES: u64 = 10_000;

pub fn expiring<K, V>(lifetime: Duration) -> Cache<K, V>
where
    K: Eq + Hash + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    Cache::builder().max_capacity(MAX_ENTRIES).time_to_live(lifetime).build()
}

/// Each caller that misses fetches for itself, so that no conversation waits for another's call.
pub async fn get_or_fetch<K, V, E>(
    cache: &Cache<K, V>,
    key: K,
    fetch: impl Future<Output = Result<V, E>>,
) -> Result<V, E>
where
    K: Eq + Hash + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    if let Some(value) = cache.get(&key) {
        return Ok(value);
    }
    fetch.await.inspect(|value| cache.insert(key, value.clone()))
}
