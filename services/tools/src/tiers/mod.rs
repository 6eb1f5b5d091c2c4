//! How much care a call takes, and which hard limits it meets. Pure, but for the daily counts in `quota`.

mod matching;
pub mod quota;
pub mod shell;
#[cfg(test)]
mod tests;

use guildhall_config::{Agent, CallMatch, CallRule, Config, HardLimit, Tier, tool_matches};
use guildhall_proto::tools;
use serde_json::Value;

pub use self::matching::{Reading, Subject};

/// What a call would do, as far as rules care.
#[derive(Debug, Default)]
pub struct Plan {
    pub subjects: Vec<Subject>,
    pub weight: Weight,
}

/// What a tool knows of one call that its tier does not say.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Weight {
    #[default]
    Usual,
    /// Green, unless a rule picks it.
    Harmless,
    /// Red, unless a rule names its recipient.
    Unlisted(String),
    /// Red, each time, whatever the config and standing approvals say.
    Grave(String),
}

impl Plan {
    pub fn on(subject: Subject) -> Self {
        Self { subjects: vec![subject], weight: Weight::Usual }
    }

    pub fn harmless() -> Self {
        Self { subjects: Vec::new(), weight: Weight::Harmless }
    }

    pub fn red(self, why: impl Into<String>) -> Self {
        Self { weight: Weight::Grave(why.into()), ..self }
    }

    /// A call with no subject is still judged, once.
    fn each_subject(&self) -> impl Iterator<Item = Option<&Subject>> {
        self.subjects.iter().map(Some).chain(self.subjects.is_empty().then_some(None))
    }
}

/// A call's tier, and why.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ruling {
    pub tier: Tier,
    pub reason: String,
}

/// All that the config says of one agent's use of one tool, each part with its config path.
pub struct Rulebook<'a> {
    usual: Ruling,
    rules: Vec<(String, &'a CallRule)>,
    limits: Vec<(String, &'a HardLimit)>,
}

impl<'a> Rulebook<'a> {
    pub fn new(config: &'a Config, agent: &'a Agent, tool: &str) -> Self {
        let (tier, path) = config.tier_of(agent, tool);
        let reason = match path {
            Some(path) => format!("{path} makes {tool} {}", name(tier)),
            None => format!("{tool} is {} by default", name(tier)),
        };
        // A rule on one tool must not be got round by another that does the same.
        let covers = |entry: &str, when: &CallMatch| {
            let twin = match tool {
                "edit" | "apply_patch" => "write",
                "image" if !when.host.is_empty() => "web_fetch",
                "image" | "score" | "memory_get" | "message" if !when.path.is_empty() => "read",
                _ => tool,
            };
            tool_matches(entry, tool) || tool_matches(entry, twin)
        };
        let own = format!("{}.tools", config.agent_path(&agent.id));
        let mut book = Self { usual: Ruling { tier, reason }, rules: Vec::new(), limits: Vec::new() };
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

    pub fn paths(&self) -> impl Iterator<Item = String> {
        self.rules.iter().map(|(path, _)| path.clone()).chain(self.limits.iter().map(|(path, _)| path.clone()))
    }

    pub fn limits_on(&self, plan: &Plan, args: &Value) -> Vec<(String, &'a HardLimit)> {
        let meets = |limit: &HardLimit| {
            plan.each_subject().any(|subject| matching::picks(&limit.when, subject, args, Reading::Wide))
        };
        self.limits.iter().filter(|(_, limit)| meets(limit)).cloned().collect()
    }

    /// Each subject is judged alone, and the strictest verdict stands.
    pub fn rule(&self, plan: &Plan, args: &Value) -> Ruling {
        let judge = |subject: Option<&Subject>| {
            let (start, is_unlisted) = match (&plan.weight, subject) {
                (Weight::Grave(why), _) => return Ruling { tier: Tier::Red, reason: why.clone() },
                (Weight::Unlisted(why), Some(Subject::Recipient(_))) => {
                    (Ruling { tier: Tier::Red, reason: why.clone() }, true)
                }
                (Weight::Harmless, _) => (Ruling { tier: Tier::Green, reason: String::new() }, false),
                _ => (self.usual.clone(), false),
            };
            let picking = |reading| {
                self.rules.iter().filter(move |(_, rule)| matching::picks(&rule.when, subject, args, reading))
            };
            let may_lower = picking(Reading::Narrow).any(|(_, rule)| !is_unlisted || !rule.when.recipient.is_empty());
            let strictest = picking(Reading::Wide).max_by_key(|(_, rule)| rule.tier);
            match strictest.filter(|(_, rule)| may_lower || rule.tier > start.tier) {
                Some((path, rule)) => {
                    Ruling { tier: rule.tier, reason: format!("{path} makes it {}", name(rule.tier)) }
                }
                None => start,
            }
        };
        plan.each_subject().map(judge).max_by_key(|ruling| ruling.tier).unwrap_or_else(|| self.usual.clone())
    }
}

pub fn name(tier: Tier) -> &'static str {
    match tier {
        Tier::Green => "green",
        Tier::Yellow => "yellow",
        Tier::Red => "red",
    }
}

pub fn to_proto(tier: Tier) -> tools::Tier {
    match tier {
        Tier::Green => tools::Tier::Green,
        Tier::Yellow => tools::Tier::Yellow,
        Tier::Red => tools::Tier::Red,
    }
}
