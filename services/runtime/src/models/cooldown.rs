//! What this replica remembers of models that failed.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// How long a model that failed stays at the back of its chains.
const UNHEALTHY_FOR: Duration = Duration::from_secs(30);
const LONGEST_COOL_DOWN: Duration = Duration::from_secs(60 * 60);

/// By model and key, never by provider: one model's rate limit says nothing of its siblings'.
#[derive(Default)]
pub struct Cooldowns(Mutex<HashMap<String, Cooldown>>);

struct Cooldown {
    /// The provider asked for no request before this.
    closed_until: Instant,
    unhealthy_until: Instant,
}

impl Cooldowns {
    pub fn failed(&self, account: &str, retry_after: Option<Duration>) {
        let now = Instant::now();
        let mut models = self.0.lock();
        let model = models.entry(account.to_owned()).or_insert(Cooldown { closed_until: now, unhealthy_until: now });
        model.closed_until = model.closed_until.max(now + retry_after.unwrap_or_default().min(LONGEST_COOL_DOWN));
        model.unhealthy_until =
            if retry_after.is_some() { model.closed_until } else { model.closed_until.max(now + UNHEALTHY_FOR) };
    }

    pub fn recovered(&self, account: &str) {
        if let Some(model) = self.0.lock().get_mut(account) {
            model.unhealthy_until = model.closed_until;
        }
    }

    pub fn remaining(&self, account: &str) -> Duration {
        self.0.lock().get(account).map(|model| model.closed_until.duration_since(Instant::now())).unwrap_or_default()
    }

    pub fn is_unhealthy(&self, account: &str) -> bool {
        self.0.lock().get(account).is_some_and(|model| model.unhealthy_until > Instant::now())
    }
}
