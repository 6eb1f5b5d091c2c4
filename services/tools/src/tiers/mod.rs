//! A call's tier, and the hard limits that it meets. Only the daily counts in `quota` do I/O.

pub mod destinations;
mod matching;
pub mod quota;
#[cfg(test)]
mod tests;

use guildhall_config::{Agent, CallMatch, CallRule, Config, HardLimit, Tier};
use guildhall_domain::ToolProperties;
use guildhall_domain::tool::tool_matches;
use guildhall_proto::tools;
use serde_json::Value;

use crate::call::Call;
use crate::plan::{MatchMode, Plan, Risk, Subject, TierReason};
use crate::provenance::Origins;

/// A call's tier, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TierDecision {
    pub tier: Tier,
    pub reasons: Vec<TierReason>,
}

impl TierDecision {
    pub const GREEN: Self = Self { tier: Tier::Green, reasons: Vec::new() };
}

/// All that the config says of one agent's use of one tool, each part with its config path.
pub struct ToolRules<'a> {
    usual: TierDecision,
    rules: Vec<(String, &'a CallRule)>,
    limits: Vec<(String, &'a HardLimit)>,
    reference_hosts: &'a [String],
    pub origins: Origins<'a>,
}

impl<'a> ToolRules<'a> {
    /// For judging one call, as a call of `tool`.
    pub fn of(call: &'a Call, tool: &str) -> Self {
        Self { origins: Origins::of(call), ..Self::new(call.config(), call.agent(), tool) }
    }

    pub fn new(config: &'a Config, agent: &'a Agent, tool: &str) -> Self {
        let (tier, path) = guildhall_policy::tier_of(config, agent, tool);
        let reason = match path {
            Some(path) => TierReason::Configured { path, tool: tool.to_owned(), tier },
            None => TierReason::Default { tool: tool.to_owned(), tier },
        };
        let writes_files = ToolProperties::of_builtin(tool).is_some_and(|it| it.writes_files);
        // A rule on one tool also covers the tools that can do the same.
        let covers = |entry: &str, when: &CallMatch| {
            let twin = match tool {
                _ if writes_files => "write",
                "image" | "browser" if !when.host.is_empty() => "web_fetch",
                "image" | "score" | "memory_get" | "message" if !when.path.is_empty() => "read",
                _ => tool,
            };
            tool_matches(entry, tool) || tool_matches(entry, twin)
        };
        let own = format!("{}.tools", config.agent_path(&agent.id));
        let (reference_hosts, origins) = (&config.tools.web.fetch.reference_hosts, Origins::default());
        let mut book = Self {
            usual: TierDecision { tier, reasons: vec![reason] },
            rules: Vec::new(),
            limits: Vec::new(),
            reference_hosts,
            origins,
        };
        for (at, rules, limits) in
            [("tools", &config.tools.rules, &config.tools.limits), (&own, &agent.tools.rules, &agent.tools.limits)]
        {
            let rules = rules.iter().enumerate().filter(|(_, rule)| covers(&rule.tool, &rule.when));
            book.rules.extend(rules.map(|(index, rule)| (format!("{at}.rules[{index}]"), rule)));
            let limits = limits.iter().enumerate().filter(|(_, limit)| covers(&limit.tool, &limit.when));
            book.limits.extend(limits.map(|(index, limit)| (format!("{at}.limits[{index}]"), limit)));
        }
        book
    }

    /// With the rules and limits of another tool too, whose work this call does.
    pub fn with_those_of(mut self, other: Self) -> Self {
        self.rules.extend(other.rules);
        let new: Vec<_> =
            other.limits.into_iter().filter(|(path, _)| self.limits.iter().all(|(known, _)| known != path)).collect();
        self.limits.extend(new);
        self
    }

    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.rules.iter().map(|(path, _)| path.clone()).chain(self.limits.iter().map(|(path, _)| path.clone()))
    }

    pub fn limits_on(&self, plan: &Plan, args: &Value) -> Vec<(String, &'a HardLimit)> {
        let meets = |limit: &HardLimit| {
            plan.each_subject().any(|subject| self.picks(&limit.when, subject, args, MatchMode::Wide))
        };
        self.limits.iter().filter(|(_, limit)| meets(limit)).cloned().collect()
    }

    /// Whether an owner has named a destination, in a rule that lets it through.
    pub fn lists(&self, subject: &Subject, args: &Value) -> bool {
        let names_one =
            |when: &CallMatch| [&when.host, &when.recipient, &when.path].iter().any(|list| !list.is_empty());
        let mut letting = self.rules.iter().map(|(_, rule)| rule).filter(|rule| rule.tier < Tier::Red);
        letting.any(|rule| names_one(&rule.when) && self.picks(&rule.when, Some(subject), args, MatchMode::Narrow))
    }

    pub fn is_reference(&self, subject: &Subject) -> bool {
        self.reference_hosts.iter().any(|pattern| subject.fits(pattern, MatchMode::Narrow))
    }

    fn picks(&self, when: &CallMatch, subject: Option<&Subject>, args: &Value, mode: MatchMode) -> bool {
        matching::picks(when, subject, args, mode) && matching::picks_by_origin(when, args, self.origins)
    }

    /// Each subject is judged alone, and the strictest verdict stands.
    pub fn rule(&self, plan: &Plan, args: &Value) -> TierDecision {
        let judge = |subject: Option<&Subject>| {
            let (start, is_unlisted) = match (&plan.risk, subject) {
                (Risk::AlwaysAsk(reasons), _) => return TierDecision { tier: Tier::Red, reasons: reasons.clone() },
                (Risk::OutsideConversation, Some(Subject::Recipient(recipient))) => (
                    TierDecision { tier: Tier::Red, reasons: vec![TierReason::UnlistedRecipient(recipient.clone())] },
                    true,
                ),
                (Risk::Harmless, _) => (TierDecision::GREEN, false),
                _ => (self.usual.clone(), false),
            };
            let picking = |mode| self.rules.iter().filter(move |(_, rule)| self.picks(&rule.when, subject, args, mode));
            let names_it = |when: &CallMatch| !when.recipient.is_empty() || !when.from_person.is_empty();
            let may_lower = picking(MatchMode::Narrow).any(|(_, rule)| !is_unlisted || names_it(&rule.when));
            let strictest = picking(MatchMode::Wide).max_by_key(|(_, rule)| rule.tier);
            match strictest.filter(|(_, rule)| may_lower || rule.tier > start.tier) {
                Some((path, rule)) => TierDecision {
                    tier: rule.tier,
                    reasons: vec![TierReason::Rule { path: path.clone(), tier: rule.tier }],
                },
                None => start,
            }
        };
        plan.each_subject().map(judge).max_by_key(|decision| decision.tier).unwrap_or_else(|| self.usual.clone())
    }
}

pub fn to_proto(tier: Tier) -> tools::Tier {
    match tier {
        Tier::Green => tools::Tier::Green,
        Tier::Yellow => tools::Tier::Yellow,
        Tier::Red => tools::Tier::Red,
    }
}
