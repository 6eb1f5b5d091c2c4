//! Whether Redis will keep what it has accepted.

use std::collections::HashMap;

use redis::InfoDict;

use crate::{Store, StoreError};

/// The settings under which a stored message outlives a crash and a full memory.
pub const DURABLE_SETTINGS: [(&str, &str); 3] =
    [("appendonly", "yes"), ("appendfsync", "always"), ("maxmemory-policy", "noeviction")];

/// Redis's version, memory and durability.
#[derive(Debug, Clone)]
pub struct RedisState {
    pub version: String,
    pub used_bytes: u64,
    /// Zero when there is no limit.
    pub max_bytes: u64,
    /// Each durable setting that does not hold, with its remedy.
    pub risks: Vec<String>,
}

impl Store {
    /// The share of Redis's memory limit that is in use: zero when it has no limit.
    pub async fn fullness(&self) -> Result<f64, StoreError> {
        let (used, limit) = memory(&self.query(redis::cmd("INFO").arg("memory")).await?);
        Ok(if limit > 0 { used as f64 / limit as f64 } else { 0.0 })
    }

    pub async fn redis_state(&self) -> Result<RedisState, StoreError> {
        let info: InfoDict = self.query(&redis::cmd("INFO")).await?;
        let (used_bytes, max_bytes) = memory(&info);
        let names = DURABLE_SETTINGS.map(|(name, _)| name);
        // A managed Redis often withholds CONFIG.
        let settings: HashMap<String, String> =
            self.query(redis::cmd("CONFIG").arg("GET").arg(&names)).await.unwrap_or_default();
        let risks = DURABLE_SETTINGS.iter().filter_map(|(name, wanted)| match settings.get(*name) {
            Some(found) if found == wanted => None,
            Some(found) => Some(format!("Redis has `{name} {found}`, so it can lose messages; set `{name} {wanted}`")),
            None => Some(format!("Redis does not show `{name}`; check with its host that it is `{wanted}`")),
        });
        let version = info.get("redis_version").unwrap_or_default();
        Ok(RedisState { version, used_bytes, max_bytes, risks: risks.collect() })
    }
}

fn memory(info: &InfoDict) -> (u64, u64) {
    (info.get("used_memory").unwrap_or(0), info.get("maxmemory").unwrap_or(0))
}
