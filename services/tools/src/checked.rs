//! A call that has passed its policy, its schema and the hard limits.

use std::sync::Arc;

use serde_json::Value;

use crate::plan::{Plan, Risk};
use crate::tiers::TierDecision;
use crate::tiers::destinations::Untrusted;
use crate::tiers::quota::Quota;
use crate::tool::Entry;

/// A call that its agent may make, at once or with an owner's approval.
pub struct CheckedCall {
    pub entry: Arc<Entry>,
    pub args: Value,
    pub plan: Plan,
    pub decision: TierDecision,
    /// Set when outside text may have chosen where it goes.
    pub untrusted: Option<Untrusted>,
    /// The daily counts that running it adds to.
    pub quotas: Vec<Quota>,
}

impl CheckedCall {
    /// Whether no standing approval may cover it.
    pub fn is_asked_each_time(&self) -> bool {
        matches!(self.plan.risk, Risk::AlwaysAsk(_)) || self.untrusted.as_ref().is_some_and(|it| !it.is_about_subjects)
    }
}
