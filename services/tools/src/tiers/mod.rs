//! How much care a call takes, and which hard limits it meets. Pure, but for the daily counts in `quota`.

mod matching;
pub mod quota;
pub mod shell;
#[cfg(test)]
mod tests;

use guildhall_config::{Agent, CallMatch, CallRule, Config, HardLimit, Tier};
use guildhall_domain::tool::tool_matches;
use guildhall_proto::tools;
use serde_json::Value;

pub use self::matching::{Reading, Subject};
use crate::call::Call;
use crate::provenance::{Destination, Origins, Source};

/// What a call would do, as far as rules care.
#[derive(Debug, Default)]
pub struct Plan {
    pub subjects: Vec<Subject>,
    pub weight: Weight,
    /// Where it reaches outside the audience, apart from the places that only the config can name.
    pub destinations: Vec<Destination>,
    /// What its result would be made of.
    pub source: Source,
    /// Whether the MCP server says that its tool changes nothing. It lowers no tier.
    pub only_reads: bool,
}

/// What a tool knows of one call that its tier does not say.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Weight {
    #[default]
    Usual,
    /// Green, unless a rule picks it.
    Harmless,
    /// Red, unless a rule names its recipient or picks it because the person did.
    Unlisted(String),
    /// Red, each time, whatever the config and standing approvals say.
    Grave(String),
}

impl Plan {
    pub fn on(subject: Subject) -> Self {
        Self { subjects: vec![subject], ..Self::default() }
    }

    pub fn harmless() -> Self {
        Self { weight: Weight::Harmless, ..Self::default() }
    }

    pub fn giving(source: Source) -> Self {
        Self { source, ..Self::default() }
    }

    /// A call that shows a file as it is.
    pub fn showing(file: Subject) -> Self {
        Self { source: Source::files([file.text().to_owned()]), ..Self::on(file) }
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
    reference_hosts: &'a [String],
    pub origins: Origins<'a>,
}

impl<'a> Rulebook<'a> {
    /// For judging one call, as a call of `tool`.
    pub fn of(call: &'a Call, tool: &str) -> Self {
        Self { origins: Origins::of(call), ..Self::new(call.config(), call.agent(), tool) }
    }

    pub fn new(config: &'a Config, agent: &'a Agent, tool: &str) -> Self {
        let (tier, path) = guildhall_policy::tier_of(config, agent, tool);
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
        let (reference_hosts, origins) = (&config.tools.web.fetch.reference_hosts, Origins::default());
        let mut book =
            Self { usual: Ruling { tier, reason }, rules: Vec::new(), limits: Vec::new(), reference_hosts, origins };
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
            plan.each_subject().any(|subject| self.picks(&limit.when, subject, args, Reading::Wide))
        };
        self.limits.iter().filter(|(_, limit)| meets(limit)).cloned().collect()
    }

    /// Whether an owner has named a destination, in a rule that lets it through.
    pub fn lists(&self, subject: &Subject, args: &Value) -> bool {
        let names_one =
            |when: &CallMatch| [&when.host, &when.recipient, &when.path].iter().any(|list| !list.is_empty());
        let mut letting = self.rules.iter().map(|(_, rule)| rule).filter(|rule| rule.tier < Tier::Red);
        letting.any(|rule| names_one(&rule.when) && self.picks(&rule.when, Some(subject), args, Reading::Narrow))
    }

    pub fn is_reference(&self, subject: &Subject) -> bool {
        self.reference_hosts.iter().any(|pattern| subject.fits(pattern, Reading::Narrow))
    }

    fn picks(&self, when: &CallMatch, subject: Option<&Subject>, args: &Value, reading: Reading) -> bool {
        matching::picks(when, subject, args, reading) && matching::picks_by_origin(when, args, self.origins)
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
            let picking =
                |reading| self.rules.iter().filter(move |(_, rule)| self.picks(&rule.when, subject, args, reading));
            let names_it = |when: &CallMatch| !when.recipient.is_empty() || !when.from_person.is_empty();
            let may_lower = picking(Reading::Narrow).any(|(_, rule)| !is_unlisted || names_it(&rule.when));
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
