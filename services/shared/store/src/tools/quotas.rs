//! How many calls each agent has made today against each daily limit.

use guildhall_domain::AgentId;
use jiff::civil::Date;
use redis::Cmd;

use crate::{Store, StoreError};

/// Longer than a day lasts in any time zone.
const KEPT_SECONDS: i64 = 3 * 24 * 60 * 60;

/// One agent's count against one limit, on one day.
#[derive(Debug, PartialEq, Eq)]
pub struct DailyCount(String);

impl DailyCount {
    pub fn new(agent: &AgentId, day: Date, limit_id: &str) -> Self {
        Self(format!("quota:{agent}:{day}:{limit_id}"))
    }

    pub async fn get(&self, store: &Store) -> Result<u32, StoreError> {
        Ok(store.query::<Option<u32>>(&Cmd::get(&self.0)).await?.unwrap_or(0))
    }

    /// Adds one, and returns the new count.
    pub async fn increment(&self, store: &Store) -> Result<u32, StoreError> {
        store.write(&[Cmd::incr(&self.0, 1), Cmd::expire(&self.0, KEPT_SECONDS), Cmd::get(&self.0)]).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn each_day_has_its_own_count() {
        let store = TestStore::start().await;
        let [today, tomorrow] = [1, 2].map(|day| DailyCount::new(&"ada".into(), jiff::civil::date(2027, 1, day), "f0"));
        assert_eq!([today.increment(&store).await.unwrap(), today.increment(&store).await.unwrap()], [1, 2]);
        assert_eq!([today.get(&store).await.unwrap(), tomorrow.get(&store).await.unwrap()], [2, 0]);
        assert_eq!(store.keys().await, ["quota:ada:2027-01-01:f0"]);
    }
}
