//! The keys that a provider refused at their last use on this replica, so that `health` can say so without a call.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use parking_lot::Mutex;
use secrecy::ExposeSecret;

use super::Target;
use super::chain::Key;

/// By model, and then by a hash of the key's value, so that a new key starts clean.
#[derive(Default)]
pub struct Refusals {
    by_model: Mutex<HashMap<String, HashMap<u64, String>>>,
    hasher: RandomState,
}

impl Refusals {
    pub(super) fn note(&self, target: &Target, key: &Key, reason: String) {
        self.by_model.lock().entry(target.name.clone()).or_default().insert(self.hash(key), reason);
    }

    /// The model has answered.
    pub fn forget(&self, model: &str) {
        self.by_model.lock().remove(model);
    }

    /// Why the first key was refused, if every key was.
    pub fn of(&self, target: &Target) -> Option<String> {
        let by_model = self.by_model.lock();
        let refused = by_model.get(&target.name)?;
        let reasons: Option<Vec<_>> = target.keys.iter().map(|key| refused.get(&self.hash(key))).collect();
        reasons?.first().map(|reason| (*reason).clone())
    }

    fn hash(&self, key: &Key) -> u64 {
        self.hasher.hash_one(key.secret.as_ref().map(ExposeSecret::expose_secret))
    }
}
